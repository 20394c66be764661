"""Render the Levy study's tables and figure, and add its section to report.html."""

from countbridge._config import LevyConfig
from countbridge._studies.levy.report import levy_report, read_frames
from countbridge._studies.page import publish
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    report = levy_report(read_frames(inputs.tables), LevyConfig(**params.config), params.dimensions)
    publish(snakemake.output.section, report, inputs.vocab)
