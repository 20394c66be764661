"""Add the section on the open questions of Bollegala et al. (2017) to report.html."""

from pathlib import Path

from countbridge._io.tsv import read_table
from countbridge._studies.beyond.report import beyond_report
from countbridge._studies.outputs import STRING_COLUMNS
from countbridge._studies.page import publish
from countbridge._workflow.step import step

with step(snakemake):
    paths = [*snakemake.input.tables, snakemake.input.coverage]
    frames = {Path(path).stem: read_table(path, STRING_COLUMNS) for path in paths}
    publish(snakemake.output.section, beyond_report(frames), snakemake.input.vocab)
