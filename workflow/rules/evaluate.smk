"""Reads the fits. Writes each pair's errors and scores, and the tables that gather them."""

from countbridge._studies.outputs import ERROR_TABLES


rule benchmark_sets:
    output:
        directory(f"{OUT}/benchmarks"),
    log:
        f"{OUT}/logs/benchmark_sets.log",
    benchmark:
        f"{OUT}/timings/benchmark_sets.tsv"
    localrule: True
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(5),
    params:
        **settings("benchmark_sets", at_hand=INPUTS.benchmarks),
    script:
        "../scripts/benchmark_sets.py"


rule coverage:
    input:
        vocab=f"{OUT}/vocab.tsv",
        vectors=[PLAN.target(name) for name in CONFIG.vector_files],
        benchmarks=f"{OUT}/benchmarks",
    output:
        coverage=f"{SEED}tables/coverage.tsv",
        availability=f"{SEED}tables/availability.tsv",
    log:
        f"{SEED}logs/coverage.log",
    benchmark:
        f"{SEED}timings/coverage.tsv"
    localrule: True
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=1),
        runtime=runtime(5),
    params:
        **settings(
            "coverage_table",
            targets=CONFIG.target_names,
            dimensions=CONFIG.dimensions,
            unavailable=INPUTS.unavailable,
        ),
    script:
        "../scripts/coverage_table.py"


rule errors:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        vocab=f"{OUT}/vocab.tsv",
        sgd=f"{PAIR}/fits/in_sample",
        exact=f"{PAIR}/fits/exact" if CONFIG.fit.exact else [],
        unit=f"{PAIR}/fits/unit",
        unit_source=lambda wildcards: plan(wildcards).source(wildcards.source, unit_rows=True),
    output:
        f"{PAIR}/errors.tsv",
    log:
        f"{SEED}logs/errors/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/errors/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(800, per_input_mb=1.2),
        runtime=runtime(10, per_input_gb=5),
    params:
        **settings("errors", seed=seed_of),
    script:
        "../scripts/errors.py"


rule error_tables:
    input:
        errors=each_pair("errors.tsv"),
        tunings=each_pair("tuning/in_sample.tsv"),
        exact=each_pair("fits/exact") if CONFIG.fit.exact else [],
        coverage=f"{SEED}tables/coverage.tsv",
        vocab=f"{OUT}/vocab.tsv",
    output:
        seed_tables(*ERROR_TABLES),
    log:
        f"{SEED}logs/error_tables.log",
    benchmark:
        f"{SEED}timings/error_tables.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=0.5),
        runtime=runtime(10, per_input_gb=5),
    params:
        **settings("error_tables", pairs=PLAN.pairs, seed=seed_of),
    script:
        "../scripts/error_tables.py"


rule score_original:
    input:
        target=target_vectors,
        split=target_split,
        vocab=f"{OUT}/vocab.tsv",
        benchmarks=f"{OUT}/benchmarks",
    output:
        directory(f"{SEED}scores/{{target}}"),
    log:
        f"{SEED}logs/score_original/{{target}}.log",
    benchmark:
        f"{SEED}timings/score_original/{{target}}.tsv"
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, per_input_mb=3),
        runtime=runtime(5, per_input_gb=10),
    params:
        **settings("score_original"),
    script:
        "../scripts/score_original.py"


rule score_predicted:
    input:
        source=source_matrix,
        split=target_split,
        in_sample=f"{PAIR}/fits/in_sample",
        held_out=f"{PAIR}/fits/held_out",
        vocab=f"{OUT}/vocab.tsv",
        benchmarks=f"{OUT}/benchmarks",
    output:
        directory(f"{PAIR}/scores"),
    log:
        f"{SEED}logs/score_predicted/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/score_predicted/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, per_input_mb=1.2),
        runtime=runtime(10, per_input_gb=10),
    params:
        **settings("score_predicted"),
    script:
        "../scripts/score_predicted.py"


rule score_table:
    input:
        originals=lambda wildcards: [
            f"{plan(wildcards).folder}/scores/{target}" for target in CONFIG.target_names
        ],
        pairs=each_pair("scores"),
    output:
        f"{SEED}tables/benchmarks.tsv",
    log:
        f"{SEED}logs/score_table.log",
    benchmark:
        f"{SEED}timings/score_table.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=2),
        runtime=runtime(15, per_input_gb=10),
    params:
        **settings("score_table", pairs=PLAN.pairs, seed=seed_of),
    script:
        "../scripts/score_table.py"
