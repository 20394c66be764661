"""Rules for `beyond`, a follow-up study on the open questions of Bollegala et al. (2017).

They read the Bollegala study's maps, and write beyond/, tables/beyond*.tsv and a report section.

A pair is one source (a count matrix) with one target (an embedding). `sgd`, `exact` and `unit` are
the three ways to fit a pair's linear map (see fit.smk). A replicate is a target retrained with a
different seed. The results for replicates are stored in beyond/twins/.

`shared(path)` locates an input that several seeds may share (see inputs.smk).
"""

from countbridge._studies.outputs import BEYOND_FIGURE, BEYOND_LATEX, BEYOND_TABLES

# Used only to estimate `runtime`. A job that fits and scores maps, which involves five ridge
# regressions, takes no longer than this many SGD passes.
EQUIVALENT_SGD_PASSES = 500


rule beyond_pair:
    input:
        source=source_path("<results>/{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        sgd=shared("<results>/{seed}pairs/{source}/{target}/fits/in_sample"),
        exact=branch(
            setting("fit.exact"), then=shared("<results>/{seed}pairs/{source}/{target}/fits/exact")
        ),
        unit=shared("<results>/{seed}pairs/{source}/{target}/fits/unit"),
        vocab="<results>/vocab.tsv",
        methods="<results>/methods.json",
    output:
        "<results>/{seed}beyond/pairs/{source}/{target}.tsv",
    log:
        "<results>/{seed}logs/beyond_pair/{source}-{target}.log",
    benchmark:
        "<results>/{seed}timings/beyond_pair/{source}-{target}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(1200, per_input_mb=4),
        runtime=sgd_runtime(EQUIVALENT_SGD_PASSES, CONFIG.dimensions),
    params:
        seed=job_seed,
        version=version("beyond"),
    script:
        "../scripts/beyond_pair.py"


# Fits the "shared map": a single map for all targets. It is unrelated to the function `shared()`.
rule beyond_shared:
    input:
        source=source_path("<results>/{seed}explicit/{context}/{weighting}"),
        targets=for_each_target(target_vectors),
        splits=for_each_target(target_split),
        vocab="<results>/vocab.tsv",
        methods="<results>/methods.json",
    output:
        "<results>/{seed}beyond/shared/{source}.tsv",
    log:
        "<results>/{seed}logs/beyond_shared/{source}.log",
    benchmark:
        "<results>/{seed}timings/beyond_shared/{source}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(1200, per_input_mb=6),
        runtime=sgd_runtime(EQUIVALENT_SGD_PASSES, CONFIG.dimensions),
    params:
        tuning=tuning_columns,
        seed=job_seed,
        version=version("beyond"),
    script:
        "../scripts/beyond_shared.py"


rule beyond_replicate:
    input:
        target=target_vectors,
        split=target_split,
        replicate=retrained_target_vectors,
        vocab="<results>/vocab.tsv",
    output:
        "<results>/{seed}beyond/twins/{target}.tsv",
    log:
        "<results>/{seed}logs/beyond_replicate/{target}.log",
    benchmark:
        "<results>/{seed}timings/beyond_replicate/{target}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(800, per_input_mb=3),
        runtime=runtime(10, per_input_gb=5),
    params:
        version=version("beyond"),
    script:
        "../scripts/beyond_replicate.py"


rule beyond_tables:
    input:
        pairs=pair_paths("<results>/{seed}beyond/pairs/{source}/{target}.tsv"),
        shared=shared("<results>/{seed}beyond/shared/{source}.tsv", source=CONFIG.sources),
        twins=shared("<results>/{seed}beyond/twins/{target}.tsv", target=CONFIG.models),
        senses=branch(CONFIG.wordnet, then="<results>/wordnet.tsv"),
        vocab="<results>/vocab.tsv",
    output:
        tables=expand("<results>/{seed}tables/{name}.tsv", name=BEYOND_TABLES, allow_missing=True),
        claims="<results>/{seed}tables/beyond_claims.tsv",
    log:
        "<results>/{seed}logs/beyond_tables.log",
    benchmark:
        "<results>/{seed}timings/beyond_tables.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=10),
        runtime=runtime(10),
    params:
        seed=job_seed,
        version=version("beyond_tables"),
    script:
        "../scripts/beyond_tables.py"


rule beyond_report:
    input:
        tables=expand("<results>/tables/{name}.tsv", name=[*BEYOND_TABLES, "beyond_claims"]),
        coverage=f"<results>/{SEED_FOLDERS[0]}tables/coverage.tsv",
        vocab="<results>/vocab.tsv",
    output:
        section=directory("<results>/sections/beyond"),
        figures=figure_files([BEYOND_FIGURE]),
        latex=expand("<results>/tables/latex/{name}.tex", name=BEYOND_LATEX),
    log:
        "<results>/logs/beyond_report.log",
    benchmark:
        "<results>/timings/beyond_report.tsv"
    localrule: True
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        version=version("report"),
    script:
        "../scripts/beyond_report.py"
