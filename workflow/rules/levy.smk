"""The second study. Reads explicit/ and trained/. Writes levy/, tables/levy*.tsv and its section.

A `model` is a setting up to w+c, eig and nrm, which are applied when it is scored.
"""

from countbridge._studies.levy.outputs import LATEX_TABLES as LEVY_LATEX, MAP_TABLES, SCORE_TABLES

LEVY = PLAN.levy


wildcard_constraints:
    model="[^/]+",


rule levy_score:
    input:
        model=lambda wildcards: PLAN.levy_model(wildcards.model),
        vocab=f"{OUT}/vocab.tsv",
        benchmarks=f"{OUT}/benchmarks",
    output:
        directory(f"{OUT}/levy/scores/{{model}}"),
    log:
        log_file("levy_score/{model}"),
    benchmark:
        timing_file("levy_score/{model}")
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


rule levy_tables:
    input:
        [f"{OUT}/levy/scores/{model}" for model in LEVY.views],
    output:
        [table(name) for name in SCORE_TABLES],
    log:
        log_file("levy_tables"),
    benchmark:
        timing_file("levy_tables")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1500, 0.3),
        runtime=runtime(10, 15),
    params:
        **settings("levy_tables", grid=LEVY.settings, seed=CONFIG.seed),
    script:
        "../scripts/levy_tables.py"


rule levy_map:
    input:
        source=lambda wildcards: PLAN.levy_model(wildcards.model),
        targets=[PLAN.trained(name) for name in PLAN.levy_targets],
        split=f"{OUT}/split.tsv",
    output:
        f"{OUT}/levy/maps/{{model}}.tsv",
    log:
        log_file("levy_map/{model}"),
    benchmark:
        timing_file("levy_map/{model}")
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, 5),
        runtime=runtime(10, CONFIG.levy.map_columns * 2),
    params:
        **settings("levy_map", columns=CONFIG.levy.map_columns, seed=CONFIG.seed),
    script:
        "../scripts/levy_map.py"


rule levy_map_tables:
    input:
        [f"{OUT}/levy/maps/{model}.tsv" for model in LEVY.map_sources],
    output:
        **{name: table(name) for name in MAP_TABLES},
    log:
        log_file("levy_map_tables"),
    benchmark:
        timing_file("levy_map_tables")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, 10),
        runtime=runtime(10),
    params:
        **settings("levy_map_tables", sources=list(LEVY.map_sources.values()), seed=CONFIG.seed),
    script:
        "../scripts/levy_map_tables.py"


use rule provenance as levy_provenance with:
    input:
        corpus=lambda _: INPUTS.corpus,
        benchmarks=f"{OUT}/benchmarks",
        trained=[
            PLAN.trained(name) for name in dict.fromkeys([*LEVY.trainings, *PLAN.levy_targets])
        ],
        environments=[f"{OUT}/environments/{name}.json" for name in environments(PLAN.levy_targets)],
        results=[table(name) for name in SCORE_TABLES + MAP_TABLES],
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
        tables=[table(name) for name in SCORE_TABLES + MAP_TABLES],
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
