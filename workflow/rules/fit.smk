"""Rules that tune, fit and save the linear map C of each source-target pair.

A source is a count matrix in explicit/, and a target is an embedding. C predicts the target from
the source. The rules read both, along with split.tsv, which says which words to train and test on.
They write tuning/, fits/ and map/ in each pair's folder. fits/ holds up to four fits:

    in_sample   SGD, as published by Bollegala et al.
    held_out    SGD, with the benchmarks' words excluded from training
    exact       ridge regression on the source as it is
    unit        ridge regression after scaling the source's rows to unit L2 norm

`shared(path)` locates an input that may be common to several seeds, or to several runs of a
parameter sweep (see inputs.smk).
"""


# methods.json is a marker file that forces reruns. It is an input of every rule whose algorithm
# changed in release 0.3.0. In an older results folder the file is missing, so it is created and
# those rules rerun, even with `--rerun-triggers mtime`. New rules do not need this input.
rule methods:
    output:
        "<results>/methods.json",
    log:
        "<results>/logs/methods.log",
    benchmark:
        "<results>/timings/methods.tsv"
    localrule: True
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(100),
        runtime=runtime(5),
    script:
        "../scripts/methods.py"


# Both SGD fits, `in_sample` and `held_out`, use the hyperparameters chosen here.
rule tune:
    input:
        source=source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        methods="<results>/methods.json",
    output:
        "<results>/{run}{seed}pairs/{source}/{target}/tuning/in_sample.tsv",
    log:
        "<results>/{run}{seed}logs/tune/{source}-{target}-in_sample.log",
    benchmark:
        "<results>/{run}{seed}timings/tune/{source}-{target}-in_sample.tsv"
    priority: 1
    conda:
        "../../envs/compute.yaml"
    threads: sgd_threads(min(CONFIG.fit.tuning_columns, CONFIG.dimensions))
    resources:
        mem_mb=memory(600, per_input_mb=3),
        runtime=resource_from_config(
            lambda config: sgd_runtime(
                config.fit.grid.total_passes, min(config.fit.tuning_columns, config.dimensions)
            )
        ),
    params:
        grid=setting("fit.grid"),
        published=lambda wildcards: get_plan(wildcards).published_hyperparameters(
            wildcards.source, wildcards.target
        ),
        seed=job_seed,
        version=version("tune"),
    script:
        "../scripts/tune.py"


# The output `fit` holds the map after the chosen number of SGD passes. The output `curve` holds
# snapshots of the map: a copy of `fit`, and one for each point of the learning curves (Figures 2
# to 7 of Bollegala et al.). The snapshots are deleted once they are scored.
rule fit_sgd:
    input:
        source=source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        tuning=shared("<results>/{run}{seed}pairs/{source}/{target}/tuning/in_sample.tsv"),
        methods="<results>/methods.json",
    output:
        fit=directory("<results>/{run}{seed}pairs/{source}/{target}/fits/{variant}"),
        curve=temp(directory("<results>/{run}{seed}pairs/{source}/{target}/curve_fits/{variant}")),
    log:
        "<results>/{run}{seed}logs/fit_sgd/{source}-{target}-{variant}.log",
    benchmark:
        "<results>/{run}{seed}timings/fit_sgd/{source}-{target}-{variant}.tsv"
    # Fits with a learning curve take longest, so start them first to avoid idle cores at the end.
    priority: lambda wildcards: int(has_curve(wildcards))
    conda:
        "../../envs/compute.yaml"
    threads: sgd_threads(CONFIG.dimensions / CONFIG.fit.shards)
    resources:
        mem_mb=memory(600, per_input_mb=1.2 + 10 / CONFIG.fit.shards),
        runtime=resource_from_config(
            lambda config: sgd_runtime(
                max(config.fit.curve_passes, *config.fit.passes),
                config.dimensions / CONFIG.fit.shards,
            )
        ),
    params:
        shard=[0, 1],  # [index, number of shards]
        curve=curve_passes,
        seed=job_seed,
        version=version("sgd"),
    script:
        "../scripts/fit_sgd.py"


# If `fit.shards` is above 1, `fit_shard` and `join_shards` replace `fit_sgd`.
use rule fit_sgd as fit_shard with:
    output:
        curve=temp(
            directory("<results>/{run}{seed}pairs/{source}/{target}/shards/{variant}-{shard}")
        ),
    log:
        "<results>/{run}{seed}logs/fit_shard/{source}-{target}-{variant}-{shard}.log",
    benchmark:
        "<results>/{run}{seed}timings/fit_shard/{source}-{target}-{variant}-{shard}.tsv"
    params:
        shard=lambda wildcards: [int(wildcards.shard), CONFIG.fit.shards],
        curve=curve_passes,
        seed=job_seed,
        version=version("sgd"),


rule join_shards:
    input:
        expand(
            "<results>/{run}{seed}pairs/{source}/{target}/shards/{variant}-{shard}",
            shard=range(CONFIG.fit.shards),
            allow_missing=True,
        ),
    output:
        fit=directory("<results>/{run}{seed}pairs/{source}/{target}/fits/{variant}"),
        curve=temp(directory("<results>/{run}{seed}pairs/{source}/{target}/curve_fits/{variant}")),
    log:
        "<results>/{run}{seed}logs/join_shards/{source}-{target}-{variant}.log",
    benchmark:
        "<results>/{run}{seed}timings/join_shards/{source}-{target}-{variant}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(300, per_input_mb=1.2),
        runtime=runtime(3, per_input_gb=2),
    params:
        curve=curve_passes,
        seed=job_seed,
        version=version("sgd"),
    script:
        "../scripts/join_shards.py"


if CONFIG.fit.shards == 1:

    ruleorder: fit_sgd > join_shards

else:

    ruleorder: join_shards > fit_sgd


rule fit_exact:
    input:
        source=source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
    output:
        directory("<results>/{run}{seed}pairs/{source}/{target}/fits/exact"),
    log:
        "<results>/{run}{seed}logs/fit_exact/{source}-{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/fit_exact/{source}-{target}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 32)
    resources:
        mem_mb=memory(1000, per_input_mb=8),
        runtime=resource_from_config(lambda config: sgd_runtime(400, config.dimensions)),
    params:
        tuning=tuning_columns,
        seed=job_seed,
        version=version("ridge"),
    script:
        "../scripts/fit_exact.py"


rule fit_unit:
    input:
        source=unit_source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        methods="<results>/methods.json",
    output:
        directory("<results>/{run}{seed}pairs/{source}/{target}/fits/unit"),
    log:
        "<results>/{run}{seed}logs/fit_unit/{source}-{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/fit_unit/{source}-{target}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 32)
    resources:
        mem_mb=memory(1000, per_input_mb=10),
        runtime=resource_from_config(lambda config: sgd_runtime(400, config.dimensions)),
    params:
        tuning=tuning_columns,
        seed=job_seed,
        version=version("ridge"),
    script:
        "../scripts/fit_unit.py"


rule save_map:
    input:
        source=source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        fit=shared("<results>/{run}{seed}pairs/{source}/{target}/fits/in_sample"),
        counts=source_path("<results>/{run}{seed}counts/{context}"),
        vocab=shared("<results>/{run}vocab.tsv"),
        methods="<results>/methods.json",
    output:
        directory("<results>/{run}{seed}pairs/{source}/{target}/map"),
    log:
        "<results>/{run}{seed}logs/save_map/{source}-{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/save_map/{source}-{target}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=0.7),
        runtime=runtime(5, per_input_gb=5),
    params:
        text=setting("text"),
        context=lambda wildcards: as_param(get_plan(wildcards).source_context),
        weight=lambda wildcards: as_param(
            get_plan(wildcards).config.counts.weight(wildcards.source)
        ),
        version=version("map"),
    script:
        "../scripts/save_map.py"
