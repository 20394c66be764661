"""Two studies of word vectors. `all` is Bollegala et al. (2017); `levy` is Levy et al. (2015).

`beyond` takes up the questions that the first leaves open.
"""

from snakemake.utils import min_version

min_version("9.27")  # older ones lack some of the internals that we read


include: "workflow/rules/project.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/words.smk"
include: "workflow/rules/counts.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/provenance.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/sweep.smk"
include: "workflow/rules/levy.smk"
include: "workflow/rules/beyond.smk"
include: "workflow/rules/pool.smk"


rule all:
    default_target: True
    input:
        lambda _: [path for run in SWEPT_PLANS or [PLAN] for path in first_study(run)],
        rules.sweep_report.output if SWEPT_PLANS else rules.report.output,
        figures_so_far(),


rule levy:
    input:
        rules.levy_report.output,
        rules.levy_provenance.output,
        METHODS_FILE,


rule beyond:
    input:
        rules.beyond_report.output,
        METHODS_FILE,


# Every environment and download, for a cluster whose nodes have no network.
rule prepare:
    input:
        lambda _: [path for run in (PLAN, *SWEPT_PLANS) for path in first_study_environments(run)],
        lambda _: [run.benchmarks for run in (PLAN, *SWEPT_PLANS)],
