"""Fit one source-target map by exact ridge regression, tuning the penalty on validation words."""

from countbridge._io.checkpoints import temporary_checkpoint
from countbridge._solvers.exact import tune_exact
from countbridge._solvers.linear_map import LinearMap, write_fit
from countbridge._studies.bollegala.pair import read_pair
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    problem = read_pair(inputs.source, inputs.target, inputs.split)
    with temporary_checkpoint(out, inputs, repr(list(params))) as checkpoint:
        l2, solution = tune_exact(
            problem, params.tuning["columns"], params.seed, snakemake.threads, checkpoint
        )
        write_fit(out, [(0, LinearMap(solution.weights))], l2, 0, solution.residual)
