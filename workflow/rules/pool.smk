"""With several seeds: reads seeds/*/tables/. Writes the final tables, and judges claims by them.

These rules take tables/ over from those that make one seed's: by the order below, or because they
have no wildcards. A lone seed has nothing to pool, and then they point at a folder that no rule
asks for.
"""

from countbridge._studies.outputs import BEYOND_TABLES, LEVY_TABLES, MAPPING_TABLES

POOLED = "tables" if len(CONFIG.all_seeds) > 1 else "pooled"


ruleorder: pool_mapping > coverage > error_tables > score_table > word_tables > group_tables > claims


rule pool_mapping:
    input:
        tables=tables_of_all_seeds(*MAPPING_TABLES),
        claims=tables_of_all_seeds("claims"),
    output:
        tables=[f"{RUN}{POOLED}/{name}.tsv" for name in MAPPING_TABLES],
        claims=f"{RUN}{POOLED}/claims.tsv",
    log:
        f"{RUN}logs/pool_mapping.log",
    benchmark:
        f"{RUN}timings/pool_mapping.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(10),
    params:
        **settings("pool_mapping"),
    script:
        "../scripts/pool_mapping.py"


rule pool_levy:
    input:
        tables=tables_of_all_seeds(*LEVY_TABLES),
        claims=tables_of_all_seeds("levy_claims"),
    output:
        tables=[f"{OUT}/{POOLED}/{name}.tsv" for name in LEVY_TABLES],
        claims=f"{OUT}/{POOLED}/levy_claims.tsv",
    log:
        f"{OUT}/logs/pool_levy.log",
    benchmark:
        f"{OUT}/timings/pool_levy.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(10),
    params:
        **settings("pool_levy"),
    script:
        "../scripts/pool_levy.py"


rule pool_beyond:
    input:
        tables=tables_of_all_seeds(*BEYOND_TABLES),
        claims=tables_of_all_seeds("beyond_claims"),
    output:
        tables=[f"{OUT}/{POOLED}/{name}.tsv" for name in BEYOND_TABLES],
        claims=f"{OUT}/{POOLED}/beyond_claims.tsv",
    log:
        f"{OUT}/logs/pool_beyond.log",
    benchmark:
        f"{OUT}/timings/pool_beyond.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(10),
    params:
        **settings("pool_beyond"),
    script:
        "../scripts/pool_beyond.py"
