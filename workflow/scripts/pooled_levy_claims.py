"""Judge the slides' claims by the differences of all seeds."""

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.levy.claims import claim_table
from countbridge._workflow.step import step

with step(snakemake):
    cases, *by_seed = map(read_table, snakemake.input)
    write_table(snakemake.output[0], claim_table(cases, by_seed))
