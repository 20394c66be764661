"""Pool the seeds' tables of `beyond`, and judge its claims by them."""

from pathlib import Path

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.beyond.claims import claims_table
from countbridge._studies.outputs import USERS_TEXT
from countbridge._studies.pooling import pool_tables
from countbridge._workflow.step import step

with step(snakemake):
    files, out = snakemake.input, snakemake.output
    pool_tables(files.tables, out.tables)
    by_seed = [read_table(path) for path in files.claims]
    tables = {Path(path).stem: read_table(path, USERS_TEXT) for path in out.tables}
    write_table(out.claims, claims_table(tables, by_seed))
