"""Rules that build figures/, tables/latex/ and report.html from the tables and provenance.

These rules cover the Bollegala study, whose section of the report is saved in sections/mapping. The
report also includes any section that another study has left in sections/. Those sections are not
declared as inputs, so that building the report never starts another study.
"""

from countbridge._studies.outputs import LATEX_TABLES, BOLLEGALA_TABLES, figure_names


rule report:
    input:
        tables=expand("<results>/tables/{name}.tsv", name=BOLLEGALA_TABLES),
        claims="<results>/tables/claims.tsv",
        vocab="<results>/vocab.tsv",
        provenance="<results>/provenance.json",
    output:
        page="<results>/report.html",
        section=directory("<results>/sections/mapping"),
        figures=figure_files(figure_names(CONFIG.target_names, len(CONFIG.group_figures))),
        latex=expand("<results>/tables/latex/{name}.tex", name=LATEX_TABLES),
    log:
        "<results>/logs/report.log",
    benchmark:
        "<results>/timings/report.tsv"
    localrule: True
    conda:
        "../../envs/report.yaml"
    threads: 2
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        setup=report_setup,
        version=version("report"),
    script:
        "../scripts/report.py"


# Snakemake's `--report` omits any file that the requested rules do not use. This rule takes every
# study's existing figures as inputs. `./run --report` adds the rule as a target, so that all the
# figures appear in Snakemake's report.
rule figures:
    input:
        [
            report_figure(file.stem, file.suffix[1:])
            for file in sorted(RESULTS.glob("figures/*.*"))
            if figure_kind(file.stem)
        ],
