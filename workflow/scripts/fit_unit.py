"""Fit one source-target map by ridge regression, on source rows of unit L2 norm.

The regression also has an intercept, and scales the source's columns.
"""

from countbridge._io.checkpoints import temporary_checkpoint
from countbridge._solvers.exact import tune_exact
from countbridge._solvers.linear_map import write_fit
from countbridge._solvers.scaled_ridge import ScaledProblem
from countbridge._studies.bollegala.pair import read_pair
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    scaled = ScaledProblem(read_pair(inputs.source, inputs.target, inputs.split))
    with temporary_checkpoint(out, inputs, repr(list(params))) as checkpoint:
        l2, solution = tune_exact(
            scaled.problem, params.tuning["columns"], params.seed, snakemake.threads, checkpoint
        )
        write_fit(out, [(0, scaled.as_map(solution.weights))], l2, 0, solution.residual)
