"""Reads the pairs' errors and fits. Writes the tables about words and groups, and claims.tsv."""

from countbridge._studies.bollegala.outputs import GROUP_TABLES, STUDY_TABLES, WORD_TABLES


rule wordnet:
    input:
        f"{OUT}/vocab.tsv",
    output:
        f"{OUT}/wordnet.tsv",
    log:
        log_file("wordnet"),
    benchmark:
        timing_file("wordnet")
    conda:
        env("nltk")
    threads: 1
    resources:
        mem_mb=memory(1500),
        runtime=runtime(15),
    params:
        **settings("wordnet"),
    script:
        "../scripts/wordnet.py"


for plan in PLANS:

    rule:
        name:
            plan.rule("word_tables")
        input:
            vocab=f"{OUT}/vocab.tsv",
            split=f"{plan.folder}/split.tsv",
            senses=f"{OUT}/wordnet.tsv" if CONFIG.wordnet else [],
            coverage=plan.table("coverage"),
            errors=plan.each_pair("errors.tsv"),
        output:
            [plan.table(name) for name in WORD_TABLES],
        log:
            plan.log("word_tables"),
        benchmark:
            plan.timing("word_tables")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(800, 6),
            runtime=runtime(10, 10),
        params:
            **settings("word_tables", pairs=plan.pairs, seed=plan.config.seed),
        script:
            "../scripts/word_tables.py"

    rule:
        name:
            plan.rule("group_tables")
        input:
            vocab=f"{OUT}/vocab.tsv",
            fits=plan.each_pair("fits/in_sample"),
        output:
            [plan.table(name) for name in GROUP_TABLES],
        log:
            plan.log("group_tables"),
        benchmark:
            plan.timing("group_tables")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(1000, 0.1),
            runtime=runtime(10, 1),
        params:
            **settings(
                "group_tables",
                pairs=plan.pairs,
                groups=CONFIG.groups,
                figures=CONFIG.group_figures,
                seed=plan.config.seed,
            ),
        script:
            "../scripts/group_tables.py"

    rule:
        name:
            plan.rule("claims")
        input:
            tables=[plan.table(name) for name in STUDY_TABLES],
            by_seed=[],
        output:
            plan.table("claims"),
        log:
            plan.log("claims"),
        benchmark:
            plan.timing("claims")
        localrule: True
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(600, 15),
            runtime=runtime(5),
        params:
            **settings("claims"),
        script:
            "../scripts/claims.py"
