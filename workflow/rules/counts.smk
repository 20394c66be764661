"""Reads tokens/ and vocab.tsv. Writes counts/{context}/ and explicit/{context}/{weighting}/."""

# Steps get it as a resource. As a param, changing it would count everything again.
COUNTING_BYTES = parse_size(CONFIG.counts.memory)


rule count_shard:
    input:
        tokens=f"{OUT}/tokens",
        vocab=f"{OUT}/vocab.tsv",
    output:
        temp(directory(f"{OUT}/counts/shards/{{context}}-{{shard}}")),
    log:
        log_file("count_shard/{context}-{shard}"),
    benchmark:
        timing_file("count_shard/{context}-{shard}")
    # GloVe, the longest job, waits for its counts.
    priority: 2
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(COUNTING_BYTES / 1e6),
        counting_bytes=COUNTING_BYTES,
        runtime=runtime(10, 30 / CONFIG.counts.shards),
    params:
        **settings(
            "count_shard",
            context=lambda wildcards: PLAN.contexts[wildcards.context],
            shards=CONFIG.counts.shards,
        ),
    script:
        "../scripts/count_shard.py"


rule merge_counts:
    input:
        [f"{OUT}/counts/shards/{{context}}-{shard}" for shard in range(CONFIG.counts.shards)],
    output:
        directory(f"{OUT}/counts/{{context}}"),
    log:
        log_file("merge_counts/{context}"),
    benchmark:
        timing_file("merge_counts/{context}")
    priority: 2
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(COUNTING_BYTES / 1e6),
        counting_bytes=COUNTING_BYTES,
        runtime=runtime(10, 3),
    params:
        **settings("merge_counts"),
    script:
        "../scripts/merge_counts.py"


rule weigh:
    input:
        f"{OUT}/counts/{{context}}",
    output:
        directory(f"{OUT}/explicit/{{context}}/{{weighting}}"),
    log:
        log_file("weigh/{context}-{weighting}"),
    benchmark:
        timing_file("weigh/{context}-{weighting}")
    group:
        "weigh"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(500),
        runtime=runtime(5, 3),
        turns=1,
    params:
        **settings("weigh", weight=lambda wildcards: PLAN.weights[wildcards.weighting]),
    script:
        "../scripts/weigh.py"
