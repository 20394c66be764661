"""Two studies of word vectors. `all` is Bollegala et al. (2017); `levy` is Levy et al. (2015)."""

from snakemake.utils import min_version

min_version("9.0")


include: "workflow/rules/common.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/counts.smk"
# TRAIN
include: "workflow/rules/fit.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/provenance.smk"


rule all:
    default_target: True
    input:
        PLAN.each_pair("map"),
        table("rmse"),
        table("hyperparameters"),
        table("benchmarks"),
        f"{OUT}/provenance.json",


# Every environment and download, for a cluster whose nodes have no network.
rule prepare:
    input:
        ENVIRONMENT_RECORDS,
        f"{OUT}/benchmarks",
