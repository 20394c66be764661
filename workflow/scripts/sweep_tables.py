"""Join the tables of a sweep's runs, and measure every map on the words that all hold out."""

from pathlib import Path

from countbridge._io.tsv import write_tables
from countbridge._studies.outputs import SweptRun
from countbridge._studies.sweep.tables import sweep_tables
from countbridge._workflow.step import step

with step(snakemake):
    runs = [SweptRun(**each) for each in snakemake.params.runs]
    write_tables(Path(snakemake.output[0]).parent, sweep_tables(runs))
