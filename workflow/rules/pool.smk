"""Rules that pool the tables of several seeds, and test each study's claims on the pooled tables.

With several seeds, every seed (including the first) writes its tables to seeds/N/tables/. The rules
here write to the folder <pooled>. This is tables/ if there are several seeds. Otherwise it is a
dummy folder that no rule needs, so these rules never run.

`pool_mapping` pools the tables of the Bollegala study, `pool_beyond` those of its follow-up, and
`pool_levy` those of the Levy study.
"""

from countbridge._studies.outputs import BEYOND_TABLES, LEVY_TABLES, BOLLEGALA_TABLES


pathvars:
    pooled="tables" if len(CONFIG.seeds) > 1 else "pooled",


# With an empty {seed}, the per-seed rules also match tables/, so give `pool_mapping` precedence.
ruleorder: pool_mapping > coverage > error_tables > score_table > word_tables > group_tables > claims


rule pool_mapping:
    input:
        tables=expand(
            "<results>/{run}{seed}tables/{name}.tsv",
            name=BOLLEGALA_TABLES,
            seed=SEED_FOLDERS,
            allow_missing=True,
        ),
        claims=expand(
            "<results>/{run}{seed}tables/claims.tsv", seed=SEED_FOLDERS, allow_missing=True
        ),
    output:
        tables=expand(
            "<results>/{run}<pooled>/{name}.tsv", name=BOLLEGALA_TABLES, allow_missing=True
        ),
        claims="<results>/{run}<pooled>/claims.tsv",
    log:
        "<results>/{run}logs/pool_mapping.log",
    benchmark:
        "<results>/{run}timings/pool_mapping.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(10),
    params:
        version=version("tables"),
    script:
        "../scripts/pool_mapping.py"


rule pool_levy:
    input:
        tables=expand("<results>/{seed}tables/{name}.tsv", name=LEVY_TABLES, seed=SEED_FOLDERS),
        claims=expand("<results>/{seed}tables/levy_claims.tsv", seed=SEED_FOLDERS),
    output:
        tables=expand("<results>/<pooled>/{name}.tsv", name=LEVY_TABLES),
        claims="<results>/<pooled>/levy_claims.tsv",
    log:
        "<results>/logs/pool_levy.log",
    benchmark:
        "<results>/timings/pool_levy.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(10),
    params:
        version=version("levy_tables"),
    script:
        "../scripts/pool_levy.py"


rule pool_beyond:
    input:
        tables=expand("<results>/{seed}tables/{name}.tsv", name=BEYOND_TABLES, seed=SEED_FOLDERS),
        claims=expand("<results>/{seed}tables/beyond_claims.tsv", seed=SEED_FOLDERS),
    output:
        tables=expand("<results>/<pooled>/{name}.tsv", name=BEYOND_TABLES),
        claims="<results>/<pooled>/beyond_claims.tsv",
    log:
        "<results>/logs/pool_beyond.log",
    benchmark:
        "<results>/timings/pool_beyond.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(10),
    params:
        version=version("beyond_tables"),
    script:
        "../scripts/pool_beyond.py"
