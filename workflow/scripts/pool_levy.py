"""Pool the Levy study's tables across seeds, and evaluate the claims on the pooled tables."""

from pathlib import Path

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.levy.claims import claim_table
from countbridge._studies.pooling import pool_tables
from countbridge._workflow.step import step

with step(snakemake):
    inputs, out = snakemake.input, snakemake.output
    pool_tables(inputs.tables, out.tables)
    by_seed = [read_table(path) for path in inputs.claims]
    cases = read_table(Path(out.claims).with_name("levy_cases.tsv"))
    write_table(out.claims, claim_table(cases, by_seed))
