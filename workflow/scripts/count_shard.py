from countbridge._pipeline.counts import count_shard
from countbridge._pipeline.step import step

with step(snakemake):
    count_shard(
        snakemake.input.tokens,
        snakemake.input.vocab,
        snakemake.params.context,
        snakemake.output[0],
        shard=(int(snakemake.wildcards.shard), snakemake.params.shards),
        threads=snakemake.threads,
        memory=snakemake.resources.counting_bytes,
    )
