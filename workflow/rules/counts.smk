"""Reads tokens/ and vocab.tsv. Writes counts/{context}/ and explicit/{context}/{weighting}/."""

from countbridge._counting.spec import parse_size

# Steps get it as a resource. As a param, changing it would count everything again.
COUNTING_BYTES = parse_size(CONFIG.counts.memory)


rule count:
    input:
        tokens=accepted_tokens,
        vocab=planned("vocab"),
    output:
        directory(f"{SEED}counts/{{context}}"),
    log:
        f"{SEED}logs/count/{{context}}.log",
    benchmark:
        f"{SEED}timings/count/{{context}}.tsv"
    # GloVe, the longest job, waits for its counts.
    priority: 2
    conda:
        env("compute")
    threads: threads_up_to(4)
    resources:
        mem_mb=memory(COUNTING_BYTES / 1e6),
        counting_bytes=COUNTING_BYTES,
        runtime=runtime(10, per_input_gb=30 / CONFIG.counts.shards),
    params:
        **settings("count", context=context_of, shards=CONFIG.counts.shards),
    script:
        "../scripts/count.py"


use rule count as count_shard with:
    output:
        temp(directory(f"{SEED}counts/shards/{{context}}-{{shard}}")),
    log:
        f"{SEED}logs/count_shard/{{context}}-{{shard}}.log",
    benchmark:
        f"{SEED}timings/count_shard/{{context}}-{{shard}}.tsv"


rule merge_counts:
    input:
        [f"{SEED}counts/shards/{{context}}-{shard}" for shard in range(CONFIG.counts.shards)],
    output:
        directory(f"{SEED}counts/{{context}}"),
    log:
        f"{SEED}logs/merge_counts/{{context}}.log",
    benchmark:
        f"{SEED}timings/merge_counts/{{context}}.tsv"
    priority: 2
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(COUNTING_BYTES / 1e6),
        counting_bytes=COUNTING_BYTES,
        runtime=runtime(10, per_input_gb=3),
    params:
        **settings("merge_counts"),
    script:
        "../scripts/merge_counts.py"


if CONFIG.counts.shards == 1:

    ruleorder: count > merge_counts

else:

    ruleorder: merge_counts > count


rule weigh:
    input:
        lambda wildcards: plan(wildcards).counts(context_of(wildcards)),
    output:
        directory(f"{SEED}explicit/{{context}}/{{weighting}}"),
    log:
        f"{SEED}logs/weigh/{{context}}-{{weighting}}.log",
    benchmark:
        f"{SEED}timings/weigh/{{context}}-{{weighting}}.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(500),
        runtime=runtime(5, per_input_gb=3),
    params:
        **settings("weigh", weight=lambda wildcards: plan(wildcards).weights[wildcards.weighting]),
    script:
        "../scripts/weigh.py"
