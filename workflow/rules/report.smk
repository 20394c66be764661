"""Reads tables/ and provenance.json. Writes figures/, tables/latex/ and report.html.

The page also shows sections/levy if that is there. It is no input, so that a plain run never
starts the second study.
"""

from countbridge._pipeline.corpora import known_corpus
from countbridge._report.mapping.files import LATEX_TABLES, figure_names


rule report:
    input:
        STUDY_TABLES,
        table("claims"),
        f"{OUT}/vocab.tsv",
        f"{OUT}/provenance.json",
    output:
        page=f"{OUT}/report.html",
        section=directory(f"{OUT}/sections/mapping"),
        figures=[
            f"{OUT}/figures/{name}.{suffix}"
            for name in figure_names(CONFIG.targets, len(CONFIG.group_figures))
            for suffix in ("png", "svg")
        ],
        latex=[f"{OUT}/tables/latex/{name}.tex" for name in LATEX_TABLES],
    log:
        log_file("report"),
    benchmark:
        timing_file("report")
    localrule: True
    conda:
        env("report")
    threads: 1
    resources:
        mem_mb=memory(1000, 20),
        runtime=runtime(10),
    params:
        code=code("report"),
        setup={
            "corpus": known_corpus(CONFIG.corpus),
            "dimensions": CONFIG.dimensions,
            "window": CONFIG.window,
            "group_figures": [list(names) for names in CONFIG.group_figures],
        },
    script:
        "../scripts/report.py"
