"""Reads the fits. Writes each pair's errors and scores, and the tables that gather them."""

from functools import partial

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


for plan in PLANS:
    pair = f"{plan.folder}/pairs/{{source}}/{{target}}"

    rule:
        name:
            plan.rule("availability")
        input:
            f"{OUT}/benchmarks",
        output:
            plan.table("availability"),
        log:
            plan.log("availability"),
        benchmark:
            plan.timing("availability")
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

    rule:
        name:
            plan.rule("coverage")
        input:
            vocab=f"{OUT}/vocab.tsv",
            vectors=[plan.target(name) for name in CONFIG.vector_files],
        output:
            plan.table("coverage"),
        log:
            plan.log("coverage"),
        benchmark:
            plan.timing("coverage")
        localrule: True
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(600, 1),
            runtime=runtime(5),
        params:
            **settings("coverage_table", targets=CONFIG.target_names, dimensions=CONFIG.dimensions),
        script:
            "../scripts/coverage_table.py"

    rule:
        name:
            plan.rule("errors")
        input:
            **pair_inputs(plan),
            vocab=f"{OUT}/vocab.tsv",
            sgd=f"{pair}/fits/in_sample",
            exact=f"{pair}/fits/exact" if CONFIG.fit.exact else [],
            unit=f"{pair}/fits/unit",
            unit_source=at(partial(plan.source, unit_rows=True), "source"),
        output:
            f"{pair}/errors.tsv",
        log:
            plan.log("errors/{source}-{target}"),
        benchmark:
            plan.timing("errors/{source}-{target}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(800, 1.2),
            runtime=runtime(10, 5),
        params:
            **settings("errors", seed=plan.config.seed),
        script:
            "../scripts/errors.py"

    rule:
        name:
            plan.rule("error_tables")
        input:
            errors=plan.each_pair("errors.tsv"),
            tunings=plan.each_pair("tuning/in_sample.tsv"),
            exact=plan.each_pair("fits/exact") if CONFIG.fit.exact else [],
            coverage=plan.table("coverage"),
            vocab=f"{OUT}/vocab.tsv",
        output:
            [plan.table(name) for name in ERROR_TABLES],
        log:
            plan.log("error_tables"),
        benchmark:
            plan.timing("error_tables")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(1000, 0.5),
            runtime=runtime(10, 5),
        params:
            **settings("error_tables", pairs=plan.pairs, seed=plan.config.seed),
        script:
            "../scripts/error_tables.py"

    rule:
        name:
            plan.rule("score_original")
        input:
            target=at(plan.target, "target"),
            split=at(plan.split, "target"),
            vocab=f"{OUT}/vocab.tsv",
            benchmarks=f"{OUT}/benchmarks",
        output:
            directory(f"{plan.folder}/scores/{{target}}"),
        log:
            plan.log("score_original/{target}"),
        benchmark:
            plan.timing("score_original/{target}")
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

    rule:
        name:
            plan.rule("score_predicted")
        input:
            source=at(plan.source, "source"),
            split=at(plan.split, "target"),
            in_sample=f"{pair}/fits/in_sample",
            held_out=f"{pair}/fits/held_out",
            vocab=f"{OUT}/vocab.tsv",
            benchmarks=f"{OUT}/benchmarks",
        output:
            directory(f"{pair}/scores"),
        log:
            plan.log("score_predicted/{source}-{target}"),
        benchmark:
            plan.timing("score_predicted/{source}-{target}")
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

    rule:
        name:
            plan.rule("score_table")
        input:
            originals=[f"{plan.folder}/scores/{target}" for target in CONFIG.target_names],
            pairs=plan.each_pair("scores"),
        output:
            plan.table("benchmarks"),
        log:
            plan.log("score_table"),
        benchmark:
            plan.timing("score_table")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(1000, 2),
            runtime=runtime(15, 10),
        params:
            **settings("score_table", pairs=plan.pairs, seed=plan.config.seed),
        script:
            "../scripts/score_table.py"
