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


rule word_tables:
    input:
        vocab=f"{OUT}/vocab.tsv",
        split=f"{OUT}/split.tsv",
        senses=f"{OUT}/wordnet.tsv" if CONFIG.wordnet else [],
        errors=PLAN.each_pair("errors.tsv"),
    output:
        [table(name) for name in WORD_TABLES],
    log:
        log_file("word_tables"),
    benchmark:
        timing_file("word_tables")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, 6),
        runtime=runtime(10, 10),
    params:
        **settings("word_tables", pairs=PLAN.pairs, dimensions=CONFIG.dimensions, seed=CONFIG.seed),
    script:
        "../scripts/word_tables.py"


rule group_tables:
    input:
        vocab=f"{OUT}/vocab.tsv",
        fits=PLAN.each_pair("fits/in_sample"),
    output:
        [table(name) for name in GROUP_TABLES],
    log:
        log_file("group_tables"),
    benchmark:
        timing_file("group_tables")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, 0.1),
        runtime=runtime(10, 1),
    params:
        **settings(
            "group_tables",
            pairs=PLAN.pairs,
            groups=CONFIG.groups,
            figures=CONFIG.group_figures,
            seed=CONFIG.seed,
        ),
    script:
        "../scripts/group_tables.py"


rule claims:
    input:
        [table(name) for name in STUDY_TABLES],
    output:
        table("claims"),
    log:
        log_file("claims"),
    benchmark:
        timing_file("claims")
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
