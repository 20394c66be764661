"""Concatenate the shards of an SGD fit, each of which holds some of the map's columns."""

from countbridge._solvers.linear_map import concatenate_maps, read_fit, write_fit
from countbridge._workflow.step import step

with step(snakemake):
    shards = [read_fit(path) for path in snakemake.input]
    out, l2, passes = snakemake.output, shards[0].l2, shards[0].passes
    for folder, saved_passes in ((out.curve, shards[0].snapshot_passes), (out.fit, [passes])):
        joined = (
            (n_passes, concatenate_maps([shard.map_after(n_passes) for shard in shards]))
            for n_passes in saved_passes
        )
        write_fit(folder, joined, l2, passes)
