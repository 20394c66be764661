"""Reads explicit/, trained/ and split.tsv. Writes tuning/, fits/ and map/ in each pair's folder.

A pair is fitted three times: `in_sample` as published, `held_out` without any benchmark word, and
`unit` on rows of unit length.
"""

PAIR = f"{OUT}/pairs/{{source}}/{{target}}"
TUNING_COLUMNS = min(CONFIG.fit.tuning_columns, CONFIG.dimensions)


wildcard_constraints:
    variant="in_sample|held_out|unit",


rule tune:
    input:
        source=pair_source,
        target=f"{OUT}/trained/{{target}}",
        split=f"{OUT}/split.tsv",
    output:
        f"{PAIR}/tuning/{{variant}}.tsv",
    log:
        log_file("tune/{source}-{target}-{variant}"),
    benchmark:
        timing_file("tune/{source}-{target}-{variant}")
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(600, 3),
        runtime=sgd_runtime(CONFIG.fit.total_passes, TUNING_COLUMNS),
    params:
        **settings("tune", grid=CONFIG.fit.grid, seed=CONFIG.seed),
    script:
        "../scripts/tune.py"


rule fit_shard:
    input:
        source=pair_source,
        target=f"{OUT}/trained/{{target}}",
        split=f"{OUT}/split.tsv",
        tuning=pair_tuning,
    output:
        temp(directory(f"{PAIR}/shards/{{variant}}-{{shard}}")),
    log:
        log_file("fit_shard/{source}-{target}-{variant}-{shard}"),
    benchmark:
        timing_file("fit_shard/{source}-{target}-{variant}-{shard}")
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(600, 1.2 + 6 / CONFIG.fit.shards),
        runtime=sgd_runtime(
            max(CONFIG.fit.curve_passes, *CONFIG.fit.passes), CONFIG.dimensions / CONFIG.fit.shards
        ),
    params:
        **settings("fit_shard", shards=CONFIG.fit.shards, curve=pair_curve, seed=CONFIG.seed),
    script:
        "../scripts/fit_shard.py"


rule join_shards:
    input:
        [f"{PAIR}/shards/{{variant}}-{shard}" for shard in range(CONFIG.fit.shards)],
    output:
        directory(f"{PAIR}/fits/{{variant}}"),
    log:
        log_file("join_shards/{source}-{target}-{variant}"),
    benchmark:
        timing_file("join_shards/{source}-{target}-{variant}")
    group:
        "join"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(300, 1.2),
        runtime=runtime(3, 2),
        turns=1,
    params:
        **settings("join_shards"),
    script:
        "../scripts/join_shards.py"


rule fit_exact:
    input:
        source=pair_source,
        target=f"{OUT}/trained/{{target}}",
        split=f"{OUT}/split.tsv",
    output:
        directory(f"{PAIR}/fits/exact"),
    log:
        log_file("fit_exact/{source}-{target}"),
    benchmark:
        timing_file("fit_exact/{source}-{target}")
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, 8),
        runtime=sgd_runtime(300, CONFIG.dimensions),
    params:
        **settings(
            "fit_exact",
            penalties=CONFIG.fit.exact_penalties,
            columns=TUNING_COLUMNS,
            seed=CONFIG.seed,
        ),
    script:
        "../scripts/fit_exact.py"


rule save_map:
    input:
        fit=f"{PAIR}/fits/in_sample",
        source=pair_source,
        target=f"{OUT}/trained/{{target}}",
        split=f"{OUT}/split.tsv",
        vocab=f"{OUT}/vocab.tsv",
        counts=PLAN.counts(PLAN.source_context),
    output:
        directory(f"{PAIR}/map"),
    log:
        log_file("save_map/{source}-{target}"),
    benchmark:
        timing_file("save_map/{source}-{target}")
    group:
        "map"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, 0.7),
        runtime=runtime(5, 5),
        turns=1,
    params:
        **settings(
            "save_map",
            text=CONFIG.text,
            context=PLAN.source_context,
            weight=lambda wildcards: CONFIG.counts.weight(wildcards.source),
        ),
    script:
        "../scripts/save_map.py"
