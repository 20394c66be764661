"""Concatenate the column shards of a fit."""

from countbridge._solvers.linear_map import concatenate_maps, read_fit, write_fit
from countbridge._workflow.step import step

with step(snakemake):
    shards = [read_fit(path) for path in snakemake.input]
    out, l2, passes = snakemake.output, shards[0].l2, shards[0].passes
    for folder, stops in ((out.curve, shards[0].stops), (out.fit, [passes])):
        joined = (
            (stop, concatenate_maps([shard.map_after(stop) for shard in shards])) for stop in stops
        )
        write_fit(folder, joined, l2, passes)
