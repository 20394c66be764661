"""Reads tables/ and provenance.json. Writes figures/, tables/latex/ and report.html.

The page also shows sections/levy if that is there. It is no input, so that a plain run never
starts the second study.
"""

from countbridge._studies.outputs import LATEX_TABLES, MAPPING_TABLES, figure_names


rule report:
    input:
        tables=final_tables(*MAPPING_TABLES),
        claims=f"{OUT}/tables/claims.tsv",
        vocab=f"{OUT}/vocab.tsv",
        provenance=f"{OUT}/provenance.json",
    output:
        page=f"{OUT}/report.html",
        section=directory(f"{OUT}/sections/mapping"),
        figures=figure_files(figure_names(CONFIG.target_names, len(CONFIG.group_figures))),
        latex=[f"{OUT}/tables/latex/{name}.tex" for name in LATEX_TABLES],
    log:
        f"{OUT}/logs/report.log",
    benchmark:
        f"{OUT}/timings/report.tsv"
    localrule: True
    conda:
        env("report")
    threads: 2
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        **settings("report", setup=report_setup),
    script:
        "../scripts/report.py"
