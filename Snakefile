"""Two studies of word vectors. `all` is Bollegala et al. (2017); `levy` is Levy et al. (2015).

`beyond` takes up the questions that the first leaves open. common.smk explains the paths.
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
        [of_each_pair("<results>/{run}pairs/{source}/{target}/map", run=run) for run in RUNS],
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


# Every environment and download, for a cluster whose nodes have no network.
rule prepare:
    input:
        expand(
            "<results>/environments/{name}.json",
            name=sorted({name for run in ["", *RUNS] for name in environments({"run": run})}),
        ),
        [shared("<results>/{run}benchmarks", run=run) for run in ["", *RUNS]],
        [files for corpus, files in INPUTS.corpora.items() if known_corpus(corpus) in DOWNLOADS],
