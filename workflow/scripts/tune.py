"""Grid-search the SGD hyperparameters of one source-target map on the validation words.

If the best L2 penalty is at an end of the grid, the search continues beyond it. The table marks the
best trial in the grid as `chosen`, and the best overall as `optimum`.
"""

from dataclasses import replace

from countbridge._io.checkpoints import temporary_checkpoint
from countbridge._io.tsv import write_rows
from countbridge._solvers.sgd import Tuner
from countbridge._solvers.spec import Grid
from countbridge._studies.bollegala.pair import read_pair
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    problem = read_pair(inputs.source, inputs.target, inputs.split)
    grid, is_published = Grid(**params.grid), bool(params.published)
    if is_published:
        l2, passes = params.published
        grid = replace(grid, l2=(l2,), passes=(passes,))
    with temporary_checkpoint(out, inputs, repr(list(params))) as checkpoint:
        tuner = Tuner(problem, grid, params.seed, snakemake.threads, checkpoint)
        trials, best = tuner.search_grid()
        extra_trials, optimum = ([], None) if is_published else tuner.search_beyond_grid()
        rows = [
            (*trial, trial is best, trial in extra_trials, trial is optimum, is_published)
            for trial in trials + extra_trials
        ]
        write_rows(out, [*best._fields, "chosen", "past_grid", "optimum", "published"], rows)
    print(best)
