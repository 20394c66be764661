"""Join the tables of a sweep's runs, and score every map on the words held out by all runs."""

from pathlib import Path

from countbridge._io.tsv import write_tables
from countbridge._studies.outputs import SweepRunResults
from countbridge._studies.sweep.tables import sweep_tables
from countbridge._workflow.step import step

with step(snakemake):
    runs = [SweepRunResults(**fields) for fields in snakemake.params.runs]
    write_tables(Path(snakemake.output[0]).parent, sweep_tables(runs))
