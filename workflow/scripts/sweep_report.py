"""Plot a figure for each swept key, and write sweep.html."""

from pathlib import Path

from countbridge._io.tsv import read_table
from countbridge._studies.outputs import STRING_COLUMNS
from countbridge._studies.page import publish_standalone
from countbridge._studies.sweep.figure import SweepTables
from countbridge._studies.sweep.report import sweep_report
from countbridge._workflow.step import step

with step(snakemake):
    keys, out = snakemake.params.swept, snakemake.output
    frames = {
        Path(path).stem: read_table(path, [*keys, *STRING_COLUMNS]) for path in snakemake.input
    }
    publish_standalone(out.section, sweep_report(SweepTables(**frames), keys), out.page)
