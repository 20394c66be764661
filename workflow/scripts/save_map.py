"""Save one pair's C as a map that the command line can open."""

from countbridge._bridge.fit import map_from_fit
from countbridge._bridge.model import Features
from countbridge._bridge.stored import write_map
from countbridge._counting.stored import read_counts
from countbridge._counting.weighting import column_totals
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.pair import read_pair
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    counts, _ = read_counts(files.counts)
    features = Features(
        read_vocab(files.vocab), column_totals(counts), params.context, params.weight
    )
    problem = read_pair(files.source, files.target, files.split)
    fitted = map_from_fit(problem, read_fit(files.fit), problem.split.known, features, params.text)
    write_map(snakemake.output[0], fitted)
