"""Fit the best linear, nonlinear and locally linear maps from one source to one target.

Each map is scored on each held-out word. The inputs `sgd`, `exact` and `unit` are the Bollegala
study's linear fits (see fit.smk).
"""

from countbridge._io.tsv import write_table
from countbridge._native.threads import one_blas_thread
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.beyond.tables import fit_pair_maps, score_held_out_words
from countbridge._studies.bollegala.pair import read_pair
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake), one_blas_thread():
    inputs, pair, threads = snakemake.input, snakemake.wildcards, snakemake.threads
    problem = read_pair(inputs.source, inputs.target, inputs.split)
    paths = {"sgd": inputs.sgd, "unit": inputs.unit, "exact": inputs.exact}
    fits = {method: read_fit(path) for method, path in paths.items() if path}
    maps = fit_pair_maps(problem, fits, snakemake.params.seed, threads)
    words = read_vocab(inputs.vocab).words
    table = score_held_out_words(pair.target, problem.targets, problem.split, words, maps, threads)
    write_table(snakemake.output[0], table.assign(source=pair.source))
