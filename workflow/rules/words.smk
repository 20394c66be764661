"""Reads vocab.tsv and the targets that are files. Writes vectors/, split.tsv and splits/."""

SPLIT_SIZES = {
    "validation": CONFIG.fit.validation_words,
    "test": CONFIG.fit.test_words,
    "further": CONFIG.fit.further_words,
}


rule import_vectors:
    input:
        vocab=f"{OUT}/vocab.tsv",
        file=lambda wildcards: INPUTS.vector_files[wildcards.target],
    output:
        directory(f"{OUT}/vectors/{{target}}"),
    log:
        f"{OUT}/logs/import_vectors/{{target}}.log",
    benchmark:
        f"{OUT}/timings/import_vectors/{{target}}.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=3),
        runtime=runtime(5, per_input_gb=5),
    params:
        # The size shows a file that was swapped for an older one.
        **settings("import_vectors", size=lambda wildcards: VECTOR_BYTES[wildcards.target]),
    script:
        "../scripts/import_vectors.py"


rule split:
    input:
        vocab=f"{OUT}/vocab.tsv",
        vectors=[],
        own_benchmarks=lambda _: INPUTS.own_benchmarks,
    output:
        f"{SEED}split.tsv",
    log:
        f"{SEED}logs/split.log",
    benchmark:
        f"{SEED}timings/split.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(5),
    params:
        **settings("split", **SPLIT_SIZES, seed=seed_of),
    script:
        "../scripts/split.py"


# A file of vectors has a split of its own, of the words that it shares with the corpus.
use rule split as split_shared with:
    input:
        vocab=f"{OUT}/vocab.tsv",
        vectors=f"{OUT}/vectors/{{target}}",
        own_benchmarks=lambda _: INPUTS.own_benchmarks,
    output:
        f"{SEED}splits/{{target}}.tsv",
    log:
        f"{SEED}logs/split/{{target}}.log",
    benchmark:
        f"{SEED}timings/split/{{target}}.tsv"
