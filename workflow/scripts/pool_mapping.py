"""Pool the seeds' tables of the first study, and judge its claims by them."""

from pathlib import Path

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.bollegala.claims import claims_table
from countbridge._studies.bollegala.tables import read_tables
from countbridge._studies.pooling import pool_tables
from countbridge._workflow.step import step

with step(snakemake):
    files, out = snakemake.input, snakemake.output
    pool_tables(files.tables, out.tables)
    by_seed = [read_table(path) for path in files.claims]
    write_table(out.claims, claims_table(read_tables(Path(out.claims).parent), by_seed))
