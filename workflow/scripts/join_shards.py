"""Set the shards' columns side by side."""

import numpy as np

from countbridge._solvers.tuning import read_fit, write_fit
from countbridge._workflow.step import step

with step(snakemake):
    parts = [read_fit(shard) for shard in snakemake.input]
    whole = ((stop, np.hstack([part.weights(stop) for part in parts])) for stop in parts[0].stops)
    write_fit(snakemake.output[0], whole, parts[0].l2, parts[0].passes)
