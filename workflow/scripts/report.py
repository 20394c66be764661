"""Render the Bollegala study's tables and figures, and write report.html. Nothing is fitted."""

from pathlib import Path

from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.report import build_report
from countbridge._studies.bollegala.tables import read_tables
from countbridge._studies.outputs import ReportSettings
from countbridge._studies.page import publish
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    study, claims = read_tables(Path(inputs.claims).parent), read_table(inputs.claims)
    report = build_report(study, claims, ReportSettings(**params.setup), snakemake.threads)
    publish(snakemake.output.section, report, inputs.vocab)
