"""Reads explicit/, trained/ and split.tsv. Writes tuning/, fits/ and map/ in each pair's folder.

The paper's SGD fits each pair in two variants: `in_sample` as published, and `held_out` without any
benchmark word. Ridge regression fits `exact` on the same rows, and `unit` on rows of unit length.
"""


# Rules whose method changed in 0.3.0 ask for this file, and new rules need not. An older folder has
# none, so their outputs are made again, even by a run that goes by dates alone.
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


# Both variants use this one tuning.
rule tune:
    input:
        source=of_source("<results>/{run}{seed}explicit/{context}/{weighting}"),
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
        runtime=by_config(
            lambda config: sgd_runtime(
                config.fit.grid.total_passes, min(config.fit.tuning_columns, config.dimensions)
            )
        ),
    params:
        grid=setting("fit.grid"),
        published=lambda wildcards: plan(wildcards).published(wildcards.source, wildcards.target),
        seed=job_seed,
        version=version("tune"),
    script:
        "../scripts/tune.py"


# `fit` has C after the chosen number of passes. `curve` also has C at each point of Figures 2 to 7,
# and is deleted once those are scored.
rule fit_sgd:
    input:
        source=of_source("<results>/{run}{seed}explicit/{context}/{weighting}"),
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
    # Fits along a curve take longest. Started last, they would leave the other cores idle.
    priority: lambda wildcards: int(bool(has_curve(wildcards)))
    conda:
        "../../envs/compute.yaml"
    threads: sgd_threads(CONFIG.dimensions / CONFIG.fit.shards)
    resources:
        mem_mb=memory(600, per_input_mb=1.2 + 10 / CONFIG.fit.shards),
        runtime=by_config(
            lambda config: sgd_runtime(
                max(config.fit.curve_passes, *config.fit.passes),
                config.dimensions / CONFIG.fit.shards,
            )
        ),
    params:
        shard=[0, 1],  # its index, and the number of shards
        curve=curve_passes,
        seed=job_seed,
        version=version("sgd"),
    script:
        "../scripts/fit_sgd.py"


# With `fit.shards`, this rule and the next take the place of `fit_sgd`.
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
        source=of_source("<results>/{run}{seed}explicit/{context}/{weighting}"),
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
        runtime=by_config(lambda config: sgd_runtime(400, config.dimensions)),
    params:
        tuning=tuning_columns,
        seed=job_seed,
        version=version("ridge"),
    script:
        "../scripts/fit_exact.py"


rule fit_unit:
    input:
        source=of_unit_source("<results>/{run}{seed}explicit/{context}/{weighting}"),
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
        runtime=by_config(lambda config: sgd_runtime(400, config.dimensions)),
    params:
        tuning=tuning_columns,
        seed=job_seed,
        version=version("ridge"),
    script:
        "../scripts/fit_unit.py"


rule save_map:
    input:
        source=of_source("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        fit=shared("<results>/{run}{seed}pairs/{source}/{target}/fits/in_sample"),
        counts=of_source("<results>/{run}{seed}counts/{context}"),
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
        context=lambda wildcards: as_param(plan(wildcards).source_context),
        weight=lambda wildcards: as_param(plan(wildcards).config.counts.weight(wildcards.source)),
        version=version("map"),
    script:
        "../scripts/save_map.py"
