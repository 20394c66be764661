"""Draw the first study's tables, and write report.html. Nothing is fitted here."""

from pathlib import Path

from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.report.section import build_report
from countbridge._studies.bollegala.study import read_study
from countbridge._studies.shared_page import publish
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    study, claims = read_study(Path(files.claims).parent), read_table(files.claims)
    publish(snakemake.output.section, build_report(study, claims, params.setup))
