"""Sum the shards of a co-occurrence matrix."""

from pathlib import Path

from countbridge._counting.cooccurrence import CountingResources, merge_shards
from countbridge._counting.stored import read_shard, write_counts
from countbridge._io.folders import link_duplicates
from countbridge._workflow.step import step

with step(snakemake):
    [out] = snakemake.output
    limits = CountingResources(out, snakemake.resources.counting_bytes, snakemake.threads)
    write_counts(out, merge_shards(map(read_shard, snakemake.input), limits))
    link_duplicates(out, Path(out).parent.iterdir())
