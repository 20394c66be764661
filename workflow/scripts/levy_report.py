"""Draw the second study's tables, and add its section to report.html."""

from countbridge._config import LevyConfig
from countbridge._studies.levy.report import levy_report, read_frames
from countbridge._studies.page import publish
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    report = levy_report(read_frames(files.tables), LevyConfig(**params.config), params.dimensions)
    publish(snakemake.output.section, report, files.vocab)
