"""Fit one source-target map by SGD, or fit one shard of the map's columns.

The map is saved after the chosen number of passes, and at each point of the learning curves.
"""

from countbridge._io.checkpoints import temporary_checkpoint
from countbridge._solvers.linear_map import write_fit
from countbridge._solvers.sgd import SGDSolver, column_shard, run_passes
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
        weights = run_passes(solver, {passes, *params.curve["passes"]}, checkpoint=checkpoint)
        maps = ((n_passes, solver.as_map(weights[n_passes])) for n_passes in sorted(weights))
        write_fit(out.curve, maps, l2, passes)
        if out.get("fit"):  # the rule `fit_shard` has no `fit` output
            write_fit(out.fit, [(passes, solver.as_map(weights[passes]))], l2, passes)
