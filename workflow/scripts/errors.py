"""Measure each word's error under each method, for one pair."""

from countbridge._counting.stored import read_explicit
from countbridge._io.tsv import write_table
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.pair import read_pair
from countbridge._studies.bollegala.pair_tables import word_errors
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    problem = read_pair(files.source, files.target, files.split)
    fits = {"sgd": files.sgd, "unit": files.unit, "exact": files.exact}
    maps = {method: read_fit(path).at() for method, path in fits.items() if path}
    unit_source = read_explicit(files.unit_source)
    table = word_errors(problem, maps, unit_source, params.seed, snakemake.threads)
    table.insert(0, "word", read_vocab(files.vocab).words)
    write_table(snakemake.output[0], table)
