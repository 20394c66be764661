"""Rules that summarise a parameter sweep in sweep.html and tables/sweep*.tsv.

A sweep has one run of the Bollegala study for each combination of the values under the config key
`sweep`. The study's usual rules build each run, with the `run` wildcard set to the run's folder.
`shared(path)` locates an input that several runs may share.
"""

from countbridge._studies.outputs import BOLLEGALA_TABLES, SWEEP_TABLES, sweep_figure_name


# Write one run's report.html. The Bollegala study's section of that page is also saved in
# sections/mapping (`mapping` is the study's internal name). The figures are not declared as
# outputs, because the set of figures varies from run to run.
use rule report as run_report with:
    input:
        tables=expand("<results>/{run}tables/{name}.tsv", name=BOLLEGALA_TABLES, allow_missing=True),
        claims="<results>/{run}tables/claims.tsv",
        vocab=shared("<results>/{run}vocab.tsv"),
        provenance="<results>/{run}provenance.json",
    output:
        page="<results>/{run}report.html",
        section=directory("<results>/{run}sections/mapping"),
    log:
        "<results>/{run}logs/report.log",
    benchmark:
        "<results>/{run}timings/report.tsv"
    wildcard_constraints:
        run=regex_any_of(filter(None, RUNS)),


rule sweep_tables:
    input:
        tables=expand(
            "<results>/{run}tables/{name}.tsv",
            run=RUNS,
            name=["rmse", "claims", "benchmarks", "corpus", "coverage"],
        ),
        errors=lambda _: [
            path for run in SWEEP.runs for path in describe_run(run)["errors"].values()
        ],
    output:
        expand("<results>/tables/{name}.tsv", name=SWEEP_TABLES),
    log:
        "<results>/logs/sweep_tables.log",
    benchmark:
        "<results>/timings/sweep_tables.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=0.5),
        runtime=runtime(10, per_input_gb=10),
    params:
        runs=lambda _: list(map(describe_run, SWEEP.runs)),
        version=version("sweep_tables"),
    script:
        "../scripts/sweep_tables.py"


rule sweep_report:
    input:
        expand("<results>/tables/{name}.tsv", name=SWEEP_TABLES),
    output:
        page="<results>/sweep.html",
        section=directory("<results>/sections/sweep"),
        figures=figure_files(map(sweep_figure_name, SWEEP.keys)),
    log:
        "<results>/logs/sweep_report.log",
    benchmark:
        "<results>/timings/sweep_report.tsv"
    localrule: True
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        swept=SWEEP.keys,
        version=version("report"),
    script:
        "../scripts/sweep_report.py"
