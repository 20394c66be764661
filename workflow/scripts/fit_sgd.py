"""Fit the map C, or one shard of its columns, by SGD, and save the learning-curve checkpoints."""

from countbridge._io.checkpoints import temporary_checkpoint
from countbridge._solvers.linear_map import write_fit
from countbridge._solvers.sgd import SGDSolver, column_shard, run_epochs
from countbridge._studies.bollegala.pair import read_chosen_hyperparameters, read_pair
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    out, variant = snakemake.output, snakemake.wildcards.variant
    problem = read_pair(inputs.source, inputs.target, inputs.split)
    l2, passes = read_chosen_hyperparameters(inputs.tuning)
    targets = problem.targets[:, column_shard(problem.targets.shape[1], *params.shard)]
    rows = problem.training_rows(variant)
    solver = SGDSolver(problem.source, targets, rows, l2, params.seed, snakemake.threads)
    with temporary_checkpoint(out[0], inputs, repr(list(params))) as checkpoint:
        weights = run_epochs(solver, {passes, *params.curve["passes"]}, checkpoint=checkpoint)
        maps = ((stop, solver.as_map(weights[stop])) for stop in sorted(weights))
        write_fit(out.curve, maps, l2, passes)
        if out.get("fit"):  # `fit_shard` has no such output
            write_fit(out.fit, [(passes, solver.as_map(weights[passes]))], l2, passes)
