"""Try the grid on one pair's validation words, and mark the best."""

import pandas as pd

from countbridge._io.checkpoints import checkpointed
from countbridge._io.tsv import write_table
from countbridge._solvers.sgd_tuning import tune_sgd
from countbridge._studies.bollegala.pair import read_pair
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    problem = read_pair(files.source, files.target, files.split)
    with checkpointed(out, files, params.code + params.settings) as checkpoint:
        trials, best = tune_sgd(problem, params.grid, params.seed, snakemake.threads, checkpoint)
        write_table(out, pd.DataFrame(trials).assign(chosen=[trial is best for trial in trials]))
    print(best)
