"""Reads vocab.tsv and the targets that are files. Writes vectors/, split.tsv and splits/."""

SPLIT_SIZES = {
    "validation": CONFIG.fit.validation_words,
    "test": CONFIG.fit.test_words,
    "further": CONFIG.fit.further_words,
}


rule import_vectors:
    input:
        vocab=f"{OUT}/vocab.tsv",
        file=at(INPUTS.vector_files.get, "target"),
    output:
        directory(f"{OUT}/vectors/{{target}}"),
    log:
        log_file("import_vectors/{target}"),
    benchmark:
        timing_file("import_vectors/{target}")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, 3),
        runtime=runtime(5, 5),
    params:
        # The size shows a file that was swapped for an older one.
        **settings("import_vectors", size=at(VECTOR_BYTES.get, "target")),
    script:
        "../scripts/import_vectors.py"


for plan in PLANS:

    rule:
        name:
            plan.rule("split")
        input:
            vocab=f"{OUT}/vocab.tsv",
            vectors=[],
            own_benchmarks=lambda _: INPUTS.own_benchmarks,
        output:
            f"{plan.folder}/split.tsv",
        log:
            plan.log("split"),
        benchmark:
            plan.timing("split")
        group:
            "vocabulary"
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(1000),
            runtime=runtime(5),
            turns=1,
        params:
            **settings("split", **SPLIT_SIZES, seed=plan.config.seed),
        script:
            "../scripts/split.py"

    rule:
        name:
            plan.rule("split_shared")
        input:
            vocab=f"{OUT}/vocab.tsv",
            vectors=f"{OUT}/vectors/{{target}}",
            own_benchmarks=lambda _: INPUTS.own_benchmarks,
        output:
            f"{plan.folder}/splits/{{target}}.tsv",
        log:
            plan.log("split/{target}"),
        benchmark:
            plan.timing("split/{target}")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(1000),
            runtime=runtime(5),
        params:
            **settings("split", **SPLIT_SIZES, seed=plan.config.seed),
        script:
            "../scripts/split.py"
