"""Try the grid on one pair's validation words, mark the best, and search on past the grid."""

from dataclasses import replace

from countbridge._io.checkpoints import checkpointed
from countbridge._io.tsv import write_rows
from countbridge._solvers.sgd import Tuner
from countbridge._solvers.spec import Grid
from countbridge._studies.bollegala.pair import read_pair
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    problem = read_pair(files.source, files.target, files.split)
    grid, is_published = Grid(**params.grid), bool(params.published)
    if is_published:
        l2, passes = params.published
        grid = replace(grid, l2=(l2,), passes=(passes,))
    with checkpointed(out, files, repr(list(params))) as checkpoint:
        tuner = Tuner(problem, grid, params.seed, snakemake.threads, checkpoint)
        trials, best = tuner.over_grid()
        further, optimum = ([], None) if is_published else tuner.past_grid()
        rows = [
            (*each, each is best, each in further, each is optimum, is_published)
            for each in trials + further
        ]
        write_rows(out, [*best._fields, "chosen", "past_grid", "optimum", "published"], rows)
    print(best)
