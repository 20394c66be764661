"""Reads the pairs' errors and fits. Writes the tables about words and groups, and claims.tsv."""

from countbridge._studies.outputs import GROUP_TABLES, MAPPING_TABLES, WORD_TABLES


rule wordnet:
    input:
        f"{RUN}vocab.tsv",
    output:
        f"{RUN}wordnet.tsv",
    log:
        f"{RUN}logs/wordnet.log",
    benchmark:
        f"{RUN}timings/wordnet.tsv"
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
        vocab=planned("vocab"),
        split=lambda wildcards: plan(wildcards).split(),
        senses=word_senses,
        coverage=f"{SEED}tables/coverage.tsv",
        errors=each_pair("errors.tsv"),
        methods=METHODS_FILE,
    output:
        seed_tables(*WORD_TABLES),
    log:
        f"{SEED}logs/word_tables.log",
    benchmark:
        f"{SEED}timings/word_tables.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=6),
        runtime=runtime(10, per_input_gb=10),
    params:
        **settings("word_tables", pairs=planned("pairs"), seed=planned("seed")),
    script:
        "../scripts/word_tables.py"


rule group_tables:
    input:
        vocab=planned("vocab"),
        fits=each_pair("fits/in_sample"),
        methods=METHODS_FILE,
    output:
        seed_tables(*GROUP_TABLES),
    log:
        f"{SEED}logs/group_tables.log",
    benchmark:
        f"{SEED}timings/group_tables.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=0.1),
        runtime=runtime(10, per_input_gb=1),
    params:
        **settings(
            "group_tables",
            pairs=planned("pairs"),
            groups=configured("groups"),
            figures=configured("group_figures"),
            seed=planned("seed"),
        ),
    script:
        "../scripts/group_tables.py"


rule claims:
    input:
        seed_tables(*MAPPING_TABLES),
    output:
        f"{SEED}tables/claims.tsv",
    log:
        f"{SEED}logs/claims.log",
    benchmark:
        f"{SEED}timings/claims.tsv"
    localrule: True
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(5),
    params:
        **settings("claims"),
    script:
        "../scripts/claims.py"
