from pathlib import Path

from countbridge._pipeline.analysis.groups import write_group_tables
from countbridge._pipeline.step import step

with step(snakemake):
    params = snakemake.params
    write_group_tables(
        snakemake.input.vocab,
        dict(zip(map(tuple, params.pairs), snakemake.input.fits, strict=True)),
        params.groups,
        params.figures,
        params.seed,
        Path(snakemake.output[0]).parent,
    )
