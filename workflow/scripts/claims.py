from pathlib import Path

from countbridge._pipeline.analysis.claims import write_claims
from countbridge._pipeline.step import step

with step(snakemake):
    write_claims(Path(snakemake.output[0]).parent)
