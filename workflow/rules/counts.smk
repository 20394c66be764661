"""Rules that count co-occurrences, and apply the raw, log or PPMI weighting to the counts.

They write the counts to counts/, and the weighted matrices ("explicit" word vectors) to explicit/.

An input that is the same for several seeds, or for several runs of a sweep, is built only once.
`shared(path)` gives the path where it is built (see inputs.smk).
"""

from countbridge._counting.spec import parse_size

# The memory budget is a resource and not a param, so that changing it does not trigger a recount.
COUNTING_BYTES = parse_size(CONFIG.counts.memory)


rule count:
    input:
        tokens=shared("<results>/{run}tokens"),
        vocab=shared("<results>/{run}vocab.tsv"),
    output:
        directory("<results>/{run}{seed}counts/{context}"),
    log:
        "<results>/{run}{seed}logs/count/{context}.log",
    benchmark:
        "<results>/{run}{seed}timings/count/{context}.tsv"
    # Run early, because GloVe training is the longest job and needs these counts.
    priority: 2
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 4)
    resources:
        mem_mb=memory(COUNTING_BYTES / 1e6),
        counting_bytes=COUNTING_BYTES,
        runtime=runtime(10, per_input_gb=30 / CONFIG.counts.shards),
    params:
        context=context_spec,
        shard=[0, 1],  # [shard index, number of shards]: one shard covers everything
        version=version("count"),
    script:
        "../scripts/count.py"


# If `counts.shards` is above 1, `count_shard` and `merge_counts` replace `count`.
use rule count as count_shard with:
    output:
        temp(directory("<results>/{run}{seed}counts/shards/{context}-{shard}")),
    log:
        "<results>/{run}{seed}logs/count_shard/{context}-{shard}.log",
    benchmark:
        "<results>/{run}{seed}timings/count_shard/{context}-{shard}.tsv"
    params:
        context=context_spec,
        shard=lambda wildcards: [int(wildcards.shard), CONFIG.counts.shards],
        version=version("count"),


rule merge_counts:
    input:
        expand(
            "<results>/{run}{seed}counts/shards/{context}-{shard}",
            shard=range(CONFIG.counts.shards),
            allow_missing=True,
        ),
    output:
        directory("<results>/{run}{seed}counts/{context}"),
    log:
        "<results>/{run}{seed}logs/merge_counts/{context}.log",
    benchmark:
        "<results>/{run}{seed}timings/merge_counts/{context}.tsv"
    priority: 2
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(COUNTING_BYTES / 1e6),
        counting_bytes=COUNTING_BYTES,
        runtime=runtime(10, per_input_gb=3),
    params:
        context=context_spec,
        version=version("count"),
    script:
        "../scripts/merge_counts.py"


if CONFIG.counts.shards == 1:

    ruleorder: count > merge_counts

else:

    ruleorder: merge_counts > count


rule weigh:
    input:
        shared("<results>/{run}{seed}counts/{context}"),
    output:
        directory("<results>/{run}{seed}explicit/{context}/{weighting}"),
    log:
        "<results>/{run}{seed}logs/weigh/{context}-{weighting}.log",
    benchmark:
        "<results>/{run}{seed}timings/weigh/{context}-{weighting}.tsv"
    priority: 1
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        runtime=runtime(5, per_input_gb=3),
    params:
        weight=lambda wildcards: as_param(get_plan(wildcards).weights[wildcards.weighting]),
        version=version("weigh"),
    script:
        "../scripts/weigh.py"
