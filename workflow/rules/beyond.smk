"""The paper's open questions. Reads the first study's fits, and targets of another seed.

Writes beyond/, tables/beyond*.tsv and its section of the report.
"""

from countbridge._studies.outputs import BEYOND_FIGURE, BEYOND_LATEX, BEYOND_TABLES

BEYOND_PASSES = 500  # five exact solutions and what follows take no longer than this much SGD


rule beyond_pair:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        vocab=f"{OUT}/vocab.tsv",
        sgd=pair_file("fits/in_sample"),
        exact=if_exact(pair_file("fits/exact")),
        unit=pair_file("fits/unit"),
        methods=METHODS_FILE,
    output:
        f"{UNSWEPT_SEED}beyond/pairs/{{source}}/{{target}}.tsv",
    log:
        f"{UNSWEPT_SEED}logs/beyond_pair/{{source}}-{{target}}.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/beyond_pair/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
    resources:
        mem_mb=memory(1200, per_input_mb=4),
        runtime=sgd_runtime(BEYOND_PASSES, CONFIG.dimensions),
    params:
        **settings("beyond_pair", seed=planned("seed")),
    script:
        "../scripts/beyond_pair.py"


rule beyond_shared:
    input:
        vocab=f"{OUT}/vocab.tsv",
        source=source_matrix,
        targets=each_target,
        methods=METHODS_FILE,
        splits=lambda wildcards: [plan(wildcards).split(name) for name in CONFIG.target_names],
    output:
        f"{UNSWEPT_SEED}beyond/shared/{{source}}.tsv",
    log:
        f"{UNSWEPT_SEED}logs/beyond_shared/{{source}}.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/beyond_shared/{{source}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
    resources:
        mem_mb=memory(1200, per_input_mb=6),
        runtime=sgd_runtime(BEYOND_PASSES, CONFIG.dimensions),
    params:
        **settings("beyond_shared", columns=CONFIG.fit.tuning_columns, seed=planned("seed")),
    script:
        "../scripts/beyond_shared.py"


rule beyond_replicate:
    input:
        vocab=f"{OUT}/vocab.tsv",
        target=target_vectors,
        replicate=replicate_vectors,
        split=target_split,
    output:
        f"{UNSWEPT_SEED}beyond/twins/{{target}}.tsv",
    log:
        f"{UNSWEPT_SEED}logs/beyond_replicate/{{target}}.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/beyond_replicate/{{target}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(8)
    resources:
        mem_mb=memory(800, per_input_mb=3),
        runtime=runtime(10, per_input_gb=5),
    params:
        **settings("beyond_replicate"),
    script:
        "../scripts/beyond_replicate.py"


rule beyond_tables:
    input:
        vocab=f"{OUT}/vocab.tsv",
        senses=word_senses,
        outcomes=beyond_outcomes,
    output:
        tables=seed_tables(*BEYOND_TABLES, of=UNSWEPT_SEED),
        claims=f"{UNSWEPT_SEED}tables/beyond_claims.tsv",
    log:
        f"{UNSWEPT_SEED}logs/beyond_tables.log",
    benchmark:
        f"{UNSWEPT_SEED}timings/beyond_tables.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=10),
        runtime=runtime(10),
    params:
        **settings("beyond_tables", seed=planned("seed")),
    script:
        "../scripts/beyond_tables.py"


rule beyond_report:
    input:
        tables=[*final_tables(*BEYOND_TABLES, "beyond_claims"), PLAN.table("coverage")],
        vocab=f"{OUT}/vocab.tsv",
    output:
        section=directory(f"{OUT}/sections/beyond"),
        figures=figure_files([BEYOND_FIGURE]),
        latex=[f"{OUT}/tables/latex/{name}.tex" for name in BEYOND_LATEX],
    log:
        f"{OUT}/logs/beyond_report.log",
    benchmark:
        f"{OUT}/timings/beyond_report.tsv"
    localrule: True
    conda:
        env("report")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        **settings("beyond_report"),
    script:
        "../scripts/beyond_report.py"
