"""Collect the errors and chosen hyperparameters of all source-target pairs into tables."""

from pathlib import Path

from countbridge._io.tsv import read_table, read_word_table, write_tables
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.pair_tables import rmse_tables, tuning_tables
from countbridge._studies.bollegala.tables import dimensions_by_target
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    words = read_vocab(inputs.vocab).words
    errors = {
        pair: read_word_table(path, words)
        for pair, path in zip(params.pairs, inputs.errors, strict=True)
    }
    tunings = dict(zip(params.pairs, map(read_table, inputs.tunings), strict=True))
    dimensions = dimensions_by_target(read_table(inputs.coverage, ["target"]))
    tables = rmse_tables(errors, dimensions, params.seed)
    tables |= tuning_tables(tunings, [read_fit(path) for path in inputs.exact], params.seed)
    write_tables(Path(snakemake.output[0]).parent, tables)
