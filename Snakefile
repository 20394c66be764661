"""Two studies of word embeddings: Bollegala et al. (2017) and Levy et al. (2015).

The target `all` runs the first study, and `levy` runs the second. `beyond` addresses the first
study's open questions. workflow/rules/common.smk explains the paths and wildcards.
"""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/project.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/params.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/data.smk"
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
        [pair_paths("<results>/{run}pairs/{source}/{target}/map", run=run) for run in RUNS],
        expand(
            "<results>/{run}tables/{name}.tsv",
            run=RUNS,
            name=["rmse", "hyperparameters", "benchmarks", "claims"],
        ),
        expand("<results>/{run}provenance.json", run=RUNS),
        expand("<results>/{run}report.html", run=RUNS),
        rules.sweep_report.output if SWEEP.runs else rules.report.output,
        "<results>/methods.json",


rule levy:
    input:
        rules.levy_report.output,
        "<results>/levy_provenance.json",
        "<results>/methods.json",


rule beyond:
    input:
        rules.beyond_report.output,
        "<results>/methods.json",


# Build all environments and download all data, for clusters whose nodes have no network access.
rule prepare:
    input:
        expand(
            "<results>/environments/{name}.json",
            name=sorted({name for run in ["", *RUNS] for name in environment_names({"run": run})}),
        ),
        [shared("<results>/{run}benchmarks", run=run) for run in ["", *RUNS]],
        [
            files
            for corpus, files in INPUTS.corpora.items()
            if builtin_corpus_name(corpus) in DOWNLOADABLE_CORPORA
        ],
