"""Measure each word's error under each fitted map of one source-target pair.

The maps are fitted by `sgd`, by `exact` ridge regression, and by ridge regression on rows of `unit`
L2 norm.
"""

from countbridge._counting.stored import read_explicit
from countbridge._io.tsv import write_table
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.pair import read_pair
from countbridge._studies.bollegala.pair_tables import word_errors
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    problem = read_pair(inputs.source, inputs.target, inputs.split)
    fits = {"sgd": inputs.sgd, "unit": inputs.unit, "exact": inputs.exact}
    maps = {method: read_fit(path).map_after() for method, path in fits.items() if path}
    unit_source = read_explicit(inputs.unit_source)
    table = word_errors(problem, maps, unit_source, params.seed, snakemake.threads)
    table.insert(0, "word", read_vocab(inputs.vocab).words)
    write_table(snakemake.output[0], table)
