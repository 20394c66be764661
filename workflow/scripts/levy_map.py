"""Map one PPMI matrix to a sample of every trained space's columns."""

from pathlib import Path

from countbridge._counting.stored import read_explicit
from countbridge._io.tsv import read_table, write_table
from countbridge._studies.levy.map_fit import column_sample, source_errors
from countbridge._training.stored import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    targets = {
        Path(path).name: column_sample(read_trained(path), params.columns) for path in files.targets
    }
    source, words = read_explicit(files.source), read_table(files.split)
    write_table(
        snakemake.output[0], source_errors(source, targets, words, params.seed, snakemake.threads)
    )
