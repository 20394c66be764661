from pathlib import Path

from countbridge._pipeline.levy.map_fit import fit_source
from countbridge._pipeline.step import step

with step(snakemake):
    fit_source(
        snakemake.input.source,
        {Path(path).name: path for path in snakemake.input.targets},
        snakemake.input.split,
        snakemake.output[0],
        columns=snakemake.params.columns,
        seed=snakemake.params.seed,
        threads=snakemake.threads,
    )
