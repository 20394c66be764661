from countbridge._pipeline.levy.report import write_levy_report
from countbridge._pipeline.step import step
from countbridge._report.levy_section import StudyFacts

with step(snakemake):
    facts = StudyFacts(**snakemake.params.facts)
    write_levy_report(snakemake.input.tables, facts, snakemake.output.section)
