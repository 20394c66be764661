"""With `sweep` in the config: reads each run's tables and errors. Writes sweep.html and its tables.

The other rules make the runs themselves, through the wildcard `run`.
"""

from countbridge._studies.outputs import MAPPING_TABLES, SWEEP_TABLES, sweep_figure


# Which figures a run has depends on its config, so they cannot be listed here.
use rule report as run_report with:
    input:
        tables=final_tables(*MAPPING_TABLES, of=RUN),
        claims=f"{RUN}tables/claims.tsv",
        vocab=planned("vocab"),
        provenance=f"{RUN}provenance.json",
    output:
        page=f"{RUN}report.html",
        section=directory(f"{RUN}sections/mapping"),
    log:
        f"{RUN}logs/report.log",
    benchmark:
        f"{RUN}timings/report.tsv"
    wildcard_constraints:
        run=SWEPT_RUN,


rule sweep_tables:
    input:
        lambda _: [path for run in SWEPT_PLANS for path in swept_run(run).files],
    output:
        final_tables(*SWEEP_TABLES),
    log:
        f"{OUT}/logs/sweep_tables.log",
    benchmark:
        f"{OUT}/timings/sweep_tables.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=0.5),
        runtime=runtime(10, per_input_gb=10),
    params:
        **settings("sweep_tables", runs=lambda _: list(map(swept_run, SWEPT_PLANS))),
    script:
        "../scripts/sweep_tables.py"


rule sweep_report:
    input:
        final_tables(*SWEEP_TABLES),
    output:
        page=f"{OUT}/sweep.html",
        section=directory(f"{OUT}/sections/sweep"),
        figures=figure_files(map(sweep_figure, SWEEP.keys)),
    log:
        f"{OUT}/logs/sweep_report.log",
    benchmark:
        f"{OUT}/timings/sweep_report.tsv"
    localrule: True
    conda:
        env("report")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        **settings("sweep_report", swept=SWEEP.keys),
    script:
        "../scripts/sweep_report.py"
