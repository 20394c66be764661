"""Solve one pair exactly, at the penalty that suits the validation words."""

from countbridge._io.checkpoints import checkpointed
from countbridge._solvers.exact import tune_exact
from countbridge._solvers.linear_map import LinearMap, write_fit
from countbridge._studies.bollegala.pair import read_pair
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    problem = read_pair(files.source, files.target, files.split)
    with checkpointed(out, files, repr(list(params))) as checkpoint:
        l2, solution = tune_exact(
            problem, params.tuning["columns"], params.seed, snakemake.threads, checkpoint
        )
        write_fit(out, [(0, LinearMap(solution.weights))], l2, 0, solution.residual)
