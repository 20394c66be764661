"""Pool the Bollegala study's tables across seeds, and evaluate the claims on the pooled tables."""

from pathlib import Path

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.bollegala.claims import claims_table
from countbridge._studies.bollegala.tables import read_tables
from countbridge._studies.pooling import pool_tables
from countbridge._workflow.step import step

with step(snakemake):
    inputs, out = snakemake.input, snakemake.output
    pool_tables(inputs.tables, out.tables)
    by_seed = [read_table(path) for path in inputs.claims]
    write_table(out.claims, claims_table(read_tables(Path(out.claims).parent), by_seed))
