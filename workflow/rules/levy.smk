"""The second study. Reads explicit/ and trained/. Writes levy/, tables/levy*.tsv and its section.

A `model` is a setting up to w+c, eig and nrm, which are applied when it is scored.
"""

from countbridge._studies.levy.outputs import LATEX_TABLES as LEVY_LATEX, MAP_TABLES, SCORE_TABLES

LEVY = PLAN.levy
LEVY_TABLES = (*SCORE_TABLES, "levy_claims", *MAP_TABLES)


wildcard_constraints:
    model="[^/]+",


for plan in PLANS:

    rule:
        name:
            plan.rule("levy_score")
        input:
            model=at(plan.levy_model, "model"),
            vocab=f"{OUT}/vocab.tsv",
            benchmarks=f"{OUT}/benchmarks",
        output:
            directory(f"{plan.folder}/levy/scores/{{model}}"),
        log:
            plan.log("levy_score/{model}"),
        benchmark:
            plan.timing("levy_score/{model}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(1000, 6),
            runtime=runtime(10, 60 if CONFIG.levy.full_grid else 20),
        params:
            **settings("levy_score", views=lambda wildcards: LEVY.views[wildcards.model]),
        script:
            "../scripts/levy_score.py"

    rule:
        name:
            plan.rule("levy_tables")
        input:
            [f"{plan.folder}/levy/scores/{model}" for model in LEVY.views],
        output:
            [plan.table(name) for name in (*SCORE_TABLES, "levy_claims")],
        log:
            plan.log("levy_tables"),
        benchmark:
            plan.timing("levy_tables")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(1500, 0.3),
            runtime=runtime(10, 15),
        params:
            **settings("levy_tables", grid=LEVY.settings, seed=plan.config.seed),
        script:
            "../scripts/levy_tables.py"

    rule:
        name:
            plan.rule("levy_map")
        input:
            source=at(plan.levy_model, "model"),
            targets=[plan.target(name) for name in plan.levy_targets],
            splits=[plan.split(name) for name in plan.levy_targets],
        output:
            f"{plan.folder}/levy/maps/{{model}}.tsv",
        log:
            plan.log("levy_map/{model}"),
        benchmark:
            plan.timing("levy_map/{model}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(1000, 5),
            runtime=runtime(10, CONFIG.levy.map_columns * 2),
        params:
            **settings("levy_map", columns=CONFIG.levy.map_columns, seed=plan.config.seed),
        script:
            "../scripts/levy_map.py"

    rule:
        name:
            plan.rule("levy_map_tables")
        input:
            [f"{plan.folder}/levy/maps/{model}.tsv" for model in LEVY.map_sources],
        output:
            **{name: plan.table(name) for name in MAP_TABLES},
        log:
            plan.log("levy_map_tables"),
        benchmark:
            plan.timing("levy_map_tables")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(800, 10),
            runtime=runtime(10),
        params:
            **settings(
                "levy_map_tables", sources=list(LEVY.map_sources.values()), seed=plan.config.seed
            ),
        script:
            "../scripts/levy_map_tables.py"


use rule provenance as levy_provenance with:
    input:
        corpus=lambda _: INPUTS.corpus,
        vectors=lambda _: list(INPUTS.vector_files.values()),
        benchmarks=f"{OUT}/benchmarks",
        trained=[PLAN.target(name) for name in dict.fromkeys([*LEVY.trainings, *PLAN.levy_targets])],
        environments=[f"{OUT}/environments/{name}.json" for name in environments(PLAN.levy_targets)],
        results=[table(name) for name in LEVY_TABLES],
    output:
        f"{OUT}/levy_provenance.json",
    log:
        log_file("levy_provenance"),
    benchmark:
        timing_file("levy_provenance")
    params:
        **settings("provenance", config=config_values(CONFIG), snakemake_version=SNAKEMAKE_VERSION),


rule levy_report:
    input:
        tables=[table(name) for name in LEVY_TABLES],
        provenance=f"{OUT}/levy_provenance.json",
        vocab=f"{OUT}/vocab.tsv",
    output:
        section=directory(f"{OUT}/sections/levy"),
        figures=multiext(f"{OUT}/figures/levy_effects", ".png", ".svg"),
        latex=[f"{OUT}/tables/latex/{name}.tex" for name in LEVY_LATEX],
    log:
        log_file("levy_report"),
    benchmark:
        timing_file("levy_report")
    localrule: True
    conda:
        env("report")
    threads: 1
    resources:
        mem_mb=memory(1000, 20),
        runtime=runtime(10),
    params:
        **settings("levy_report", config=CONFIG.levy, dimensions=CONFIG.dimensions),
    script:
        "../scripts/levy_report.py"
