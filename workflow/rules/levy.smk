"""The second study. Reads explicit/ and trained/. Writes levy/, tables/levy*.tsv and its section.

A `model` is a setting up to w+c, eig and nrm, which are applied when it is scored.
"""

from countbridge._studies.outputs import (
    LEVY_FIGURE,
    LEVY_LATEX,
    LEVY_MAP_TABLES,
    LEVY_SCORE_TABLES,
    LEVY_TABLES,
)

LEVY = PLAN.levy


rule levy_score:
    input:
        model=levy_model,
        methods=METHODS_FILE,
        vocab=f"{OUT}/vocab.tsv",
        benchmarks=f"{OUT}/benchmarks",
    output:
        directory(f"{UNSWEPT_SEED}levy/scores/{{model}}"),
    log:
        f"{UNSWEPT_SEED}logs/levy_score/{{model}}.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/levy_score/{{model}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
    resources:
        mem_mb=memory(1000, per_input_mb=6),
        runtime=runtime(10, per_input_gb=60 if CONFIG.levy.full_grid else 20),
    params:
        **settings("levy_score", views=lambda wildcards: LEVY.views[wildcards.model]),
    script:
        "../scripts/levy_score.py"


rule levy_tables:
    input:
        lambda wildcards: [f"{plan(wildcards).folder}/levy/scores/{model}" for model in LEVY.views],
    output:
        seed_tables(*LEVY_SCORE_TABLES, "levy_claims", of=UNSWEPT_SEED),
    log:
        f"{UNSWEPT_SEED}logs/levy_tables.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/levy_tables.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1500, per_input_mb=0.3),
        runtime=runtime(10, per_input_gb=15),
    params:
        **settings("levy_tables", grid=LEVY.settings, seed=planned("seed")),
    script:
        "../scripts/levy_tables.py"


rule levy_map:
    input:
        source=levy_model,
        targets=lambda wildcards: [plan(wildcards).target(name) for name in PLAN.levy_targets],
        splits=lambda wildcards: [plan(wildcards).split(name) for name in PLAN.levy_targets],
    output:
        f"{UNSWEPT_SEED}levy/maps/{{model}}.tsv",
    log:
        f"{UNSWEPT_SEED}logs/levy_map/{{model}}.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/levy_map/{{model}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
    resources:
        mem_mb=memory(1000, per_input_mb=5),
        runtime=runtime(10, per_input_gb=CONFIG.levy.map_columns * 2),
    params:
        **settings("levy_map", columns=CONFIG.levy.map_columns, seed=planned("seed")),
    script:
        "../scripts/levy_map.py"


rule levy_map_tables:
    input:
        lambda wildcards: [
            f"{plan(wildcards).folder}/levy/maps/{model}.tsv" for model in LEVY.map_sources
        ],
    output:
        seed_tables(*LEVY_MAP_TABLES, of=UNSWEPT_SEED),
    log:
        f"{UNSWEPT_SEED}logs/levy_map_tables.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/levy_map_tables.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=10),
        runtime=runtime(10),
    params:
        **settings("levy_map_tables", sources=list(LEVY.map_sources.values()), seed=planned("seed")),
    script:
        "../scripts/levy_map_tables.py"


use rule provenance as levy_provenance with:
    input:
        corpus=lambda wildcards: corpus_of(wildcards).files,
        vectors=[file for each in given_vectors(CONFIG) for file in each.files],
        benchmarks=f"{OUT}/benchmarks",
        trained=[PLAN.target(name) for name in dict.fromkeys([*LEVY.trainings, *PLAN.levy_targets])],
        environments=environment_records(PLAN, PLAN.levy_targets),
        results=final_tables(*LEVY_TABLES, "levy_claims"),
    output:
        f"{OUT}/levy_provenance.json",
    log:
        f"{OUT}/logs/levy_provenance.log",
    benchmark:
        f"{OUT}/timings/levy_provenance.tsv"
    params:
        **settings("provenance", config=public_values(CONFIG), snakemake_version=SNAKEMAKE_VERSION),


rule levy_report:
    input:
        tables=final_tables(*LEVY_TABLES, "levy_claims"),
        provenance=f"{OUT}/levy_provenance.json",
        vocab=f"{OUT}/vocab.tsv",
    output:
        section=directory(f"{OUT}/sections/levy"),
        figures=figure_files([LEVY_FIGURE]),
        latex=[f"{OUT}/tables/latex/{name}.tex" for name in LEVY_LATEX],
    log:
        f"{OUT}/logs/levy_report.log",
    benchmark:
        f"{OUT}/timings/levy_report.tsv"
    localrule: True
    conda:
        env("report")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        **settings("levy_report", config=CONFIG.levy, dimensions=CONFIG.dimensions),
    script:
        "../scripts/levy_report.py"
