"""Pool the tables of the follow-up study `beyond` across seeds, and evaluate its claims on them."""

from pathlib import Path

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.beyond.claims import claims_table
from countbridge._studies.outputs import STRING_COLUMNS
from countbridge._studies.pooling import pool_tables
from countbridge._workflow.step import step

with step(snakemake):
    inputs, out = snakemake.input, snakemake.output
    pool_tables(inputs.tables, out.tables)
    by_seed = [read_table(path) for path in inputs.claims]
    tables = {Path(path).stem: read_table(path, STRING_COLUMNS) for path in out.tables}
    write_table(out.claims, claims_table(tables, by_seed))
