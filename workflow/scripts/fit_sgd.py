"""Fit C, or one shard of its columns, at the chosen l2. Keep it along the curve too."""

from countbridge._io.checkpoints import checkpointed
from countbridge._solvers.linear_map import write_fit
from countbridge._solvers.sgd import Descent, column_shard, descend
from countbridge._studies.bollegala.pair import read_chosen, read_pair
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out], wildcards = snakemake.output, snakemake.wildcards
    problem = read_pair(files.source, files.target, files.split)
    l2, passes = read_chosen(files.tuning)
    columns = column_shard(problem.targets.shape[1], int(wildcards.get("shard", 0)), params.shards)
    rows = problem.training_rows(wildcards.variant)
    targets = problem.targets[:, columns]
    descent = Descent(problem.source, targets, rows, l2, params.seed, snakemake.threads)
    with checkpointed(out, files, params.code + params.settings) as checkpoint:
        weights = descend(descent, {passes, *params.curve}, checkpoint=checkpoint)
        write_fit(
            out, ((stop, descent.as_map(weights[stop])) for stop in sorted(weights)), l2, passes
        )
