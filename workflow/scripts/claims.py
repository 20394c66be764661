"""Decide whether each claim of Bollegala et al. (2017) holds, from the study's other tables."""

from pathlib import Path

from countbridge._io.tsv import write_table
from countbridge._studies.bollegala.claims import claims_table
from countbridge._studies.bollegala.tables import read_tables
from countbridge._workflow.step import step

with step(snakemake):
    [out] = snakemake.output
    write_table(out, claims_table(read_tables(Path(out).parent), by_seed=[]))
