"""Try the grid on one pair's validation words, mark the best, and search on past the grid."""

from countbridge._io.checkpoints import checkpointed
from countbridge._io.tsv import write_rows
from countbridge._solvers.sgd import Tuner
from countbridge._studies.bollegala.pair import read_pair
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    problem = read_pair(files.source, files.target, files.split)
    with checkpointed(out, files, params.code + params.settings) as checkpoint:
        tuner = Tuner(problem, params.grid, params.seed, snakemake.threads, checkpoint)
        trials, best = tuner.over_grid()
        is_papers = snakemake.wildcards.variant == "in_sample"
        further, optimum = tuner.past_grid() if is_papers else ([], None)
        rows = [
            (*each, each is best, each in further, each is optimum) for each in trials + further
        ]
        write_rows(out, [*best._fields, "chosen", "past_grid", "optimum"], rows)
    print(best)
