"""The paper's open questions. Reads the first study's fits, and targets of another seed.

Writes beyond/, tables/beyond*.tsv and its section of the report.
"""

from countbridge._studies.beyond.outputs import (
    LATEX_TABLES as BEYOND_LATEX,
    TABLES as BEYOND_TABLES,
)

BEYOND_PASSES = 10 * max(CONFIG.fit.passes)  # five folds, and as long again for what follows


for plan, twin in zip(PLANS, TWINS):
    pair = f"{plan.folder}/pairs/{{source}}/{{target}}"

    rule:
        name:
            plan.rule("beyond_pair")
        input:
            **pair_inputs(plan),
            vocab=f"{OUT}/vocab.tsv",
            sgd=f"{pair}/fits/in_sample",
            exact=f"{pair}/fits/exact" if CONFIG.fit.exact else [],
            unit=f"{pair}/fits/unit",
        output:
            f"{plan.folder}/beyond/pairs/{{source}}/{{target}}.tsv",
        log:
            plan.log("beyond_pair/{source}-{target}"),
        benchmark:
            plan.timing("beyond_pair/{source}-{target}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(1200, 4),
            runtime=sgd_runtime(BEYOND_PASSES, CONFIG.dimensions),
        params:
            **settings("beyond_pair", seed=plan.config.seed),
        script:
            "../scripts/beyond_pair.py"

    rule:
        name:
            plan.rule("beyond_shared")
        input:
            vocab=f"{OUT}/vocab.tsv",
            source=at(plan.source, "source"),
            targets=[plan.target(name) for name in CONFIG.target_names],
            splits=[plan.split(name) for name in CONFIG.target_names],
        output:
            f"{plan.folder}/beyond/shared/{{source}}.tsv",
        log:
            plan.log("beyond_shared/{source}"),
        benchmark:
            plan.timing("beyond_shared/{source}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(1200, 6),
            runtime=sgd_runtime(BEYOND_PASSES, CONFIG.dimensions),
        params:
            **settings("beyond_shared", grid=CONFIG.fit.grid, seed=plan.config.seed),
        script:
            "../scripts/beyond_shared.py"

    rule:
        name:
            plan.rule("beyond_twin")
        input:
            vocab=f"{OUT}/vocab.tsv",
            target=at(plan.trained, "target"),
            twin=at(twin.trained, "target"),
            split=at(plan.split, "target"),
        output:
            f"{plan.folder}/beyond/twins/{{target}}.tsv",
        log:
            plan.log("beyond_twin/{target}"),
        benchmark:
            plan.timing("beyond_twin/{target}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(800, 3),
            runtime=runtime(10, 5),
        params:
            **settings("beyond_twin"),
        script:
            "../scripts/beyond_twin.py"

    rule:
        name:
            plan.rule("beyond_tables")
        input:
            vocab=f"{OUT}/vocab.tsv",
            senses=f"{OUT}/wordnet.tsv" if CONFIG.wordnet else [],
            outcomes=[
                *(f"{plan.folder}/beyond/pairs/{s}/{t}.tsv" for s, t in plan.pairs),
                *(f"{plan.folder}/beyond/shared/{source}.tsv" for source in CONFIG.sources),
                *(f"{plan.folder}/beyond/twins/{model}.tsv" for model in CONFIG.models),
            ],
        output:
            [plan.table(name) for name in BEYOND_TABLES],
        log:
            plan.log("beyond_tables"),
        benchmark:
            plan.timing("beyond_tables")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(800, 10),
            runtime=runtime(10),
        params:
            **settings("beyond_tables", seed=plan.config.seed),
        script:
            "../scripts/beyond_tables.py"

    rule:
        name:
            plan.rule("beyond_claims")
        input:
            tables=[plan.table(name) for name in BEYOND_TABLES],
            by_seed=[],
        output:
            plan.table("beyond_claims"),
        log:
            plan.log("beyond_claims"),
        benchmark:
            plan.timing("beyond_claims")
        localrule: True
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(600, 10),
            runtime=runtime(5),
        params:
            **settings("beyond_claims"),
        script:
            "../scripts/beyond_claims.py"


rule beyond_report:
    input:
        tables=[*map(table, (*BEYOND_TABLES, "beyond_claims")), PLAN.table("coverage")],
        vocab=f"{OUT}/vocab.tsv",
    output:
        section=directory(f"{OUT}/sections/beyond"),
        latex=[f"{OUT}/tables/latex/{name}.tex" for name in BEYOND_LATEX],
    log:
        log_file("beyond_report"),
    benchmark:
        timing_file("beyond_report")
    localrule: True
    conda:
        env("report")
    threads: 1
    resources:
        mem_mb=memory(1000, 20),
        runtime=runtime(10),
    params:
        **settings("beyond_report"),
    script:
        "../scripts/beyond_report.py"
