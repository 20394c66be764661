"""Reads the fits. Writes each pair's errors and scores, and the tables that gather them."""

from countbridge._studies.outputs import ERROR_TABLES


rule benchmark_sets:
    output:
        directory(f"{RUN}benchmarks"),
    log:
        f"{RUN}logs/benchmark_sets.log",
    benchmark:
        f"{RUN}timings/benchmark_sets.tsv"
    localrule: True
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(5),
    params:
        **settings("benchmark_sets", at_hand=lambda wildcards: benchmarks_of(wildcards).at_hand),
    script:
        "../scripts/benchmark_sets.py"


rule coverage:
    input:
        vocab=planned("vocab"),
        vectors=lambda wildcards: [
            plan(wildcards).target(name) for name in plan(wildcards).config.vector_files
        ],
        benchmarks=planned("benchmarks"),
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
            targets=configured("target_names"),
            dimensions=configured("dimensions"),
            unavailable=lambda wildcards: benchmarks_of(wildcards).unavailable,
        ),
    script:
        "../scripts/coverage_table.py"


rule errors:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        vocab=planned("vocab"),
        sgd=pair_file("fits/in_sample"),
        exact=if_exact(pair_file("fits/exact")),
        unit=pair_file("fits/unit"),
        unit_source=unit_matrix,
        methods=METHODS_FILE,
    output:
        f"{PAIR}/errors.tsv",
    log:
        f"{SEED}logs/errors/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/errors/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
    resources:
        mem_mb=memory(800, per_input_mb=1.2),
        runtime=runtime(10, per_input_gb=5),
    params:
        **settings("errors", seed=planned("seed")),
    script:
        "../scripts/errors.py"


rule error_tables:
    input:
        errors=each_pair("errors.tsv"),
        tunings=each_pair("tuning/in_sample.tsv"),
        exact=if_exact(each_pair("fits/exact")),
        methods=METHODS_FILE,
        coverage=f"{SEED}tables/coverage.tsv",
        vocab=planned("vocab"),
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
        **settings("error_tables", pairs=planned("pairs"), seed=planned("seed")),
    script:
        "../scripts/error_tables.py"


rule score_original:
    input:
        target=target_vectors,
        split=target_split,
        vocab=planned("vocab"),
        benchmarks=planned("benchmarks"),
    output:
        directory(f"{SEED}scores/{{target}}"),
    log:
        f"{SEED}logs/score_original/{{target}}.log",
    benchmark:
        f"{SEED}timings/score_original/{{target}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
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
        target=target_vectors,
        split=target_split,
        methods=METHODS_FILE,
        in_sample=pair_file("fits/in_sample"),
        held_out=pair_file("fits/held_out"),
        vocab=planned("vocab"),
        benchmarks=planned("benchmarks"),
    output:
        scores=directory(f"{PAIR}/scores"),
        curve=f"{PAIR}/curve.tsv",
    log:
        f"{SEED}logs/score_predicted/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/score_predicted/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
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
            plan(wildcards).original_scores(name) for name in plan(wildcards).config.target_names
        ],
        pairs=each_pair("scores"),
        curves=each_pair("curve.tsv"),
    output:
        scores=f"{SEED}tables/benchmarks.tsv",
        curves=f"{SEED}tables/curves.tsv",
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
        **settings("score_table", pairs=planned("pairs"), seed=planned("seed")),
    script:
        "../scripts/score_table.py"
