"""Reads explicit/, trained/ and split.tsv. Writes tuning/, fits/ and map/ in each pair's folder.

A pair is fitted three times: `in_sample` as published, `held_out` without any benchmark word, and
`unit` on rows of unit length.
"""

TUNING_COLUMNS = min(CONFIG.fit.tuning_columns, CONFIG.dimensions)


rule tune:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
    output:
        f"{PAIR}/tuning/{{variant}}.tsv",
    log:
        f"{SEED}logs/tune/{{source}}-{{target}}-{{variant}}.log",
    benchmark:
        f"{SEED}timings/tune/{{source}}-{{target}}-{{variant}}.tsv"
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(600, per_input_mb=3),
        runtime=sgd_runtime(CONFIG.fit.grid.total_passes, TUNING_COLUMNS),
    params:
        **settings("tune", grid=CONFIG.fit.grid, seed=seed_of),
    script:
        "../scripts/tune.py"


rule fit_sgd:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        tuning=tuning_table,
    output:
        directory(f"{PAIR}/fits/{{variant}}"),
    log:
        f"{SEED}logs/fit_sgd/{{source}}-{{target}}-{{variant}}.log",
    benchmark:
        f"{SEED}timings/fit_sgd/{{source}}-{{target}}-{{variant}}.tsv"
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(600, per_input_mb=1.2 + 6 / CONFIG.fit.shards),
        runtime=sgd_runtime(
            max(CONFIG.fit.curve_passes, *CONFIG.fit.passes),
            CONFIG.dimensions / CONFIG.fit.shards,
        ),
    params:
        **settings("fit_sgd", shards=CONFIG.fit.shards, curve=curve_passes, seed=seed_of),
    script:
        "../scripts/fit_sgd.py"


use rule fit_sgd as fit_shard with:
    output:
        temp(directory(f"{PAIR}/shards/{{variant}}-{{shard}}")),
    log:
        f"{SEED}logs/fit_shard/{{source}}-{{target}}-{{variant}}-{{shard}}.log",
    benchmark:
        f"{SEED}timings/fit_shard/{{source}}-{{target}}-{{variant}}-{{shard}}.tsv"


rule join_shards:
    input:
        [f"{PAIR}/shards/{{variant}}-{shard}" for shard in range(CONFIG.fit.shards)],
    output:
        directory(f"{PAIR}/fits/{{variant}}"),
    log:
        f"{SEED}logs/join_shards/{{source}}-{{target}}-{{variant}}.log",
    benchmark:
        f"{SEED}timings/join_shards/{{source}}-{{target}}-{{variant}}.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(300, per_input_mb=1.2),
        runtime=runtime(3, per_input_gb=2),
    params:
        **settings("join_shards"),
    script:
        "../scripts/join_shards.py"


if CONFIG.fit.shards == 1:

    ruleorder: fit_sgd > join_shards

else:

    ruleorder: join_shards > fit_sgd


rule fit_exact:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
    output:
        directory(f"{PAIR}/fits/exact"),
    log:
        f"{SEED}logs/fit_exact/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/fit_exact/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, per_input_mb=8),
        runtime=sgd_runtime(1000, CONFIG.dimensions),
    params:
        **settings("fit_exact", columns=CONFIG.fit.tuning_columns, seed=seed_of),
    script:
        "../scripts/fit_exact.py"


rule save_map:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        fit=f"{PAIR}/fits/in_sample",
        vocab=f"{OUT}/vocab.tsv",
        counts=lambda wildcards: plan(wildcards).source_counts,
    output:
        directory(f"{PAIR}/map"),
    log:
        f"{SEED}logs/save_map/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/save_map/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=0.7),
        runtime=runtime(5, per_input_gb=5),
    params:
        **settings(
            "save_map",
            text=CONFIG.text,
            context=lambda wildcards: plan(wildcards).source_context,
            weight=lambda wildcards: CONFIG.counts.weight(wildcards.source),
        ),
    script:
        "../scripts/save_map.py"
