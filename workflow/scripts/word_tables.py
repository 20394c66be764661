from pathlib import Path

from countbridge._pipeline.analysis.words import write_word_tables
from countbridge._pipeline.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    write_word_tables(
        inputs.vocab,
        inputs.split,
        inputs.senses or None,
        dict(zip(map(tuple, params.pairs), inputs.errors, strict=True)),
        params.dimensions,
        params.seed,
        Path(snakemake.output[0]).parent,
    )
