from pathlib import Path

from countbridge._pipeline.report import write_report
from countbridge._pipeline.step import step
from countbridge._report.mapping.summary import Setup

with step(snakemake):
    write_report(Path(snakemake.output.page).parent, Setup(**snakemake.params.setup))
