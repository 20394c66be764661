"""Test whether related context words have similar rows of C."""

from pathlib import Path

from countbridge._io.tsv import write_tables
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.word_tables import group_tables
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    fits = dict(zip(params.pairs, map(read_fit, files.fits), strict=True))
    tables = group_tables(read_vocab(files.vocab), fits, params.groups, params.figures, params.seed)
    write_tables(Path(snakemake.output[0]).parent, tables)
