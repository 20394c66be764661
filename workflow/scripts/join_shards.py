"""Set the shards' columns side by side."""

from countbridge._solvers.linear_map import read_fit, side_by_side, write_fit
from countbridge._workflow.step import step

with step(snakemake):
    parts = [read_fit(shard) for shard in snakemake.input]
    out, l2, passes = snakemake.output, parts[0].l2, parts[0].passes
    for folder, stops in ((out.curve, parts[0].stops), (out.fit, [passes])):
        whole = ((stop, side_by_side([part.at(stop) for part in parts])) for stop in stops)
        write_fit(folder, whole, l2, passes)
