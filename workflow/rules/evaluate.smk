"""Reads the fits. Writes each pair's errors and scores, and the tables that gather them."""

from countbridge._studies.bollegala.outputs import ERROR_TABLES


rule benchmark_sets:
    output:
        directory(f"{OUT}/benchmarks"),
    log:
        log_file("benchmark_sets"),
    benchmark:
        timing_file("benchmark_sets")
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


rule availability:
    input:
        f"{OUT}/benchmarks",
    output:
        table("availability"),
    log:
        log_file("availability"),
    benchmark:
        timing_file("availability")
    localrule: True
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(5),
    params:
        **settings("availability", unavailable=INPUTS.unavailable),
    script:
        "../scripts/availability.py"


rule errors:
    input:
        source=pair_source,
        target=f"{OUT}/trained/{{target}}",
        split=f"{OUT}/split.tsv",
        vocab=f"{OUT}/vocab.tsv",
        sgd=f"{PAIR}/fits/in_sample",
        exact=f"{PAIR}/fits/exact" if CONFIG.fit.exact else [],
        unit=f"{PAIR}/fits/unit",
        unit_source=lambda wildcards: PLAN.source(wildcards.source, unit_rows=True),
    output:
        f"{PAIR}/errors.tsv",
    log:
        log_file("errors/{source}-{target}"),
    benchmark:
        timing_file("errors/{source}-{target}")
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(800, 1.2),
        runtime=runtime(10, 5),
    params:
        **settings("errors", seed=CONFIG.seed),
    script:
        "../scripts/errors.py"


rule error_tables:
    input:
        errors=PLAN.each_pair("errors.tsv"),
        tunings=PLAN.each_pair("tuning/in_sample.tsv"),
        exact=PLAN.each_pair("fits/exact") if CONFIG.fit.exact else [],
        vocab=f"{OUT}/vocab.tsv",
    output:
        [table(name) for name in ERROR_TABLES],
    log:
        log_file("error_tables"),
    benchmark:
        timing_file("error_tables")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, 0.5),
        runtime=runtime(10, 5),
    params:
        **settings("error_tables", pairs=PLAN.pairs, dimensions=CONFIG.dimensions, seed=CONFIG.seed),
    script:
        "../scripts/error_tables.py"


rule score_original:
    input:
        target=f"{OUT}/trained/{{target}}",
        vocab=f"{OUT}/vocab.tsv",
        benchmarks=f"{OUT}/benchmarks",
    output:
        directory(f"{OUT}/scores/{{target}}"),
    log:
        log_file("score_original/{target}"),
    benchmark:
        timing_file("score_original/{target}")
    group:
        "score"
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, 3),
        runtime=runtime(5, 10),
        turns=1,
    params:
        **settings("score_original"),
    script:
        "../scripts/score_original.py"


rule score_predicted:
    input:
        source=pair_source,
        in_sample=f"{PAIR}/fits/in_sample",
        held_out=f"{PAIR}/fits/held_out",
        vocab=f"{OUT}/vocab.tsv",
        benchmarks=f"{OUT}/benchmarks",
    output:
        directory(f"{PAIR}/scores"),
    log:
        log_file("score_predicted/{source}-{target}"),
    benchmark:
        timing_file("score_predicted/{source}-{target}")
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, 1.2),
        runtime=runtime(10, 10),
    params:
        **settings("score_predicted"),
    script:
        "../scripts/score_predicted.py"


rule score_table:
    input:
        originals=[f"{OUT}/scores/{target}" for target in CONFIG.targets],
        pairs=PLAN.each_pair("scores"),
    output:
        table("benchmarks"),
    log:
        log_file("score_table"),
    benchmark:
        timing_file("score_table")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, 2),
        runtime=runtime(15, 10),
    params:
        **settings("score_table", pairs=PLAN.pairs, seed=CONFIG.seed),
    script:
        "../scripts/score_table.py"
