"""Say how large each target is, and how much of the corpus it covers."""

from pathlib import Path

from countbridge._io.tsv import write_table
from countbridge._studies.bollegala.tables.coverage import coverage_table
from countbridge._text.vocabulary import read_vocab
from countbridge._training.stored import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    given = {Path(path).name: read_trained(path) for path in files.vectors}
    table = coverage_table(read_vocab(files.vocab), params.targets, params.dimensions, given)
    write_table(snakemake.output[0], table)
