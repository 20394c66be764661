"""Fit C, or one shard of its columns, at the chosen l2. Keep it along the curve too."""

from countbridge._io.checkpoints import checkpointed
from countbridge._solvers.linear_map import write_fit
from countbridge._solvers.sgd import SGDSolver, column_shard, run_epochs
from countbridge._studies.bollegala.pair import read_chosen, read_pair
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    out, variant = snakemake.output, snakemake.wildcards.variant
    problem = read_pair(files.source, files.target, files.split)
    l2, passes = read_chosen(files.tuning)
    targets = problem.targets[:, column_shard(problem.targets.shape[1], *params.shard)]
    rows = problem.training_rows(variant)
    descent = SGDSolver(problem.source, targets, rows, l2, params.seed, snakemake.threads)
    with checkpointed(out[0], files, repr(list(params))) as checkpoint:
        weights = run_epochs(descent, {passes, *params.curve["passes"]}, checkpoint=checkpoint)
        maps = ((stop, descent.as_map(weights[stop])) for stop in sorted(weights))
        write_fit(out.curve, maps, l2, passes)
        if out.get("fit"):  # a shard has none
            write_fit(out.fit, [(passes, descent.as_map(weights[passes]))], l2, passes)
