"""Rules that compute each pair's errors and benchmark scores, and collect them into tables.

A pair is one source (a count matrix) with one target (an embedding). Its map is fitted by three
methods: `sgd`, `exact` (ridge regression) and `unit` (ridge regression on L2-normalised rows). SGD
has two variants: `in_sample` may train on the words in the benchmarks, and `held_out` may not.

An input that is the same for several seeds, or for several runs of a sweep, is built only once.
`shared(path)` gives the path where it is built, and `pair_paths(path)` gives one such path per pair
(see inputs.smk).
"""

from countbridge._studies.outputs import ERROR_TABLES


rule coverage:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        vectors=shared(
            "<results>/{run}vectors/{target}",
            target=lambda wildcards: list(get_plan(wildcards).config.vector_files),
        ),
        benchmarks=shared("<results>/{run}benchmarks"),
    output:
        coverage="<results>/{run}{seed}tables/coverage.tsv",
        availability="<results>/{run}{seed}tables/availability.tsv",
    log:
        "<results>/{run}{seed}logs/coverage.log",
    benchmark:
        "<results>/{run}{seed}timings/coverage.tsv"
    localrule: True
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=1),
        runtime=runtime(5),
    params:
        targets=setting("target_names"),
        dimensions=setting("dimensions"),
        benchmarks=setting("benchmarks"),
        version=version("tables"),
    script:
        "../scripts/coverage_table.py"


rule errors:
    input:
        source=source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        unit_source=unit_source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        sgd=shared("<results>/{run}{seed}pairs/{source}/{target}/fits/in_sample"),
        exact=branch(
            setting("fit.exact"),
            then=shared("<results>/{run}{seed}pairs/{source}/{target}/fits/exact"),
        ),
        unit=shared("<results>/{run}{seed}pairs/{source}/{target}/fits/unit"),
        vocab=shared("<results>/{run}vocab.tsv"),
        methods="<results>/methods.json",
    output:
        "<results>/{run}{seed}pairs/{source}/{target}/errors.tsv",
    log:
        "<results>/{run}{seed}logs/errors/{source}-{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/errors/{source}-{target}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(800, per_input_mb=1.2),
        runtime=runtime(10, per_input_gb=5),
    params:
        seed=job_seed,
        version=version("errors"),
    script:
        "../scripts/errors.py"


rule error_tables:
    input:
        errors=pair_paths("<results>/{run}{seed}pairs/{source}/{target}/errors.tsv"),
        tunings=pair_paths("<results>/{run}{seed}pairs/{source}/{target}/tuning/in_sample.tsv"),
        exact=branch(
            setting("fit.exact"),
            then=pair_paths("<results>/{run}{seed}pairs/{source}/{target}/fits/exact"),
        ),
        coverage="<results>/{run}{seed}tables/coverage.tsv",
        vocab=shared("<results>/{run}vocab.tsv"),
        methods="<results>/methods.json",
    output:
        expand("<results>/{run}{seed}tables/{name}.tsv", name=ERROR_TABLES, allow_missing=True),
    log:
        "<results>/{run}{seed}logs/error_tables.log",
    benchmark:
        "<results>/{run}{seed}timings/error_tables.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=0.5),
        runtime=runtime(10, per_input_gb=5),
    params:
        pairs=lambda wildcards: get_plan(wildcards).pairs,
        seed=job_seed,
        version=version("tables"),
    script:
        "../scripts/error_tables.py"


# Scores the target's own vectors, for comparison with the vectors that the maps predict.
rule score_original:
    input:
        target=target_vectors,
        split=target_split,
        vocab=shared("<results>/{run}vocab.tsv"),
        benchmarks=shared("<results>/{run}benchmarks"),
    output:
        directory("<results>/{run}{seed}scores/{target}"),
    log:
        "<results>/{run}{seed}logs/score_original/{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/score_original/{target}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(1000, per_input_mb=3),
        runtime=runtime(5, per_input_gb=10),
    params:
        version=version("score_original"),
    script:
        "../scripts/score_original.py"


rule score_predicted:
    input:
        source=source_path("<results>/{run}{seed}explicit/{context}/{weighting}"),
        target=target_vectors,
        split=target_split,
        in_sample=branch(
            has_curve,
            then=shared("<results>/{run}{seed}pairs/{source}/{target}/curve_fits/in_sample"),
            otherwise=shared("<results>/{run}{seed}pairs/{source}/{target}/fits/in_sample"),
        ),
        held_out=branch(
            has_curve,
            then=shared("<results>/{run}{seed}pairs/{source}/{target}/curve_fits/held_out"),
            otherwise=shared("<results>/{run}{seed}pairs/{source}/{target}/fits/held_out"),
        ),
        vocab=shared("<results>/{run}vocab.tsv"),
        benchmarks=shared("<results>/{run}benchmarks"),
        methods="<results>/methods.json",
    output:
        scores=directory("<results>/{run}{seed}pairs/{source}/{target}/scores"),
        curve="<results>/{run}{seed}pairs/{source}/{target}/curve.tsv",
    log:
        "<results>/{run}{seed}logs/score_predicted/{source}-{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/score_predicted/{source}-{target}.tsv"
    # Run early, because the temporary inputs in curve_fits/ stay on disk until this job is done.
    priority: 1
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(1000, per_input_mb=1.2),
        runtime=runtime(10, per_input_gb=10),
    params:
        version=version("score_predicted"),
    script:
        "../scripts/score_predicted.py"


rule score_table:
    input:
        originals=shared("<results>/{run}{seed}scores/{target}", target=setting("target_names")),
        pairs=pair_paths("<results>/{run}{seed}pairs/{source}/{target}/scores"),
        curves=pair_paths("<results>/{run}{seed}pairs/{source}/{target}/curve.tsv"),
    output:
        scores="<results>/{run}{seed}tables/benchmarks.tsv",
        curves="<results>/{run}{seed}tables/curves.tsv",
    log:
        "<results>/{run}{seed}logs/score_table.log",
    benchmark:
        "<results>/{run}{seed}timings/score_table.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=2),
        runtime=runtime(15, per_input_gb=10),
    params:
        pairs=lambda wildcards: get_plan(wildcards).pairs,
        seed=job_seed,
        version=version("tables"),
    script:
        "../scripts/score_table.py"
