"""Reads explicit/, trained/ and split.tsv. Writes tuning/, fits/ and map/ in each pair's folder.

The paper's SGD fits a pair twice: `in_sample` as published, and `held_out` without any benchmark
word. The exact solver fits `exact` on the same rows, and `unit` on rows of unit length.
"""


# Every rule that makes or reads a fit asks for this file. A folder from before 0.3.0 has none, so
# its fits are made again, even by a run that goes by dates alone.
rule methods:
    output:
        METHODS_FILE,
    log:
        f"{OUT}/logs/methods.log",
    benchmark:
        f"{OUT}/timings/methods.tsv"
    localrule: True
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(100),
        runtime=runtime(5),
    params:
        **settings("methods"),
    script:
        "../scripts/methods.py"


rule tune:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        methods=METHODS_FILE,
    output:
        f"{PAIR}/tuning/in_sample.tsv",
    log:
        f"{SEED}logs/tune/{{source}}-{{target}}-in_sample.log",
    benchmark:
        f"{SEED}timings/tune/{{source}}-{{target}}-in_sample.tsv"
    conda:
        env("compute")
    threads: sgd_threads(min(CONFIG.fit.tuning_columns, CONFIG.dimensions))
    resources:
        mem_mb=memory(600, per_input_mb=3),
        runtime=by_config(
            lambda config: sgd_runtime(
                config.fit.grid.total_passes, min(config.fit.tuning_columns, config.dimensions)
            )
        ),
    params:
        **settings(
            "tune", grid=configured("fit.grid"), published=published_settings, seed=planned("seed")
        ),
    script:
        "../scripts/tune.py"


rule fit_sgd:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        tuning=pair_file("tuning/in_sample.tsv"),
        methods=METHODS_FILE,
    output:
        directory(f"{PAIR}/fits/{{variant}}"),
    log:
        f"{SEED}logs/fit_sgd/{{source}}-{{target}}-{{variant}}.log",
    benchmark:
        f"{SEED}timings/fit_sgd/{{source}}-{{target}}-{{variant}}.tsv"
    conda:
        env("compute")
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
        **settings("fit_sgd", shards=CONFIG.fit.shards, curve=curve_passes, seed=planned("seed")),
    script:
        "../scripts/fit_sgd.py"


use rule fit_sgd as fit_shard with:
    output:
        temp(directory(f"{PAIR}/shards/{{variant}}-{{shard}}")),
    log:
        f"{SEED}logs/fit_shard/{{source}}-{{target}}-{{variant}}-{{shard}}.log",
    benchmark:
        f"{SEED}timings/fit_shard/{{source}}-{{target}}-{{variant}}-{{shard}}.tsv"


rule join_shards:
    input:
        [f"{PAIR}/shards/{{variant}}-{shard}" for shard in range(CONFIG.fit.shards)],
    output:
        directory(f"{PAIR}/fits/{{variant}}"),
    log:
        f"{SEED}logs/join_shards/{{source}}-{{target}}-{{variant}}.log",
    benchmark:
        f"{SEED}timings/join_shards/{{source}}-{{target}}-{{variant}}.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(300, per_input_mb=1.2),
        runtime=runtime(3, per_input_gb=2),
    params:
        **settings("join_shards"),
    script:
        "../scripts/join_shards.py"


if CONFIG.fit.shards == 1:

    ruleorder: fit_sgd > join_shards

else:

    ruleorder: join_shards > fit_sgd


rule fit_exact:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
    output:
        directory(f"{PAIR}/fits/exact"),
    log:
        f"{SEED}logs/fit_exact/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/fit_exact/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(32)
    resources:
        mem_mb=memory(1000, per_input_mb=8),
        runtime=by_config(lambda config: sgd_runtime(400, config.dimensions)),
    params:
        **settings("fit_exact", columns=configured("fit.tuning_columns"), seed=planned("seed")),
    script:
        "../scripts/fit_exact.py"


rule fit_unit:
    input:
        source=unit_matrix,
        target=target_vectors,
        split=target_split,
        methods=METHODS_FILE,
    output:
        directory(f"{PAIR}/fits/unit"),
    log:
        f"{SEED}logs/fit_unit/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/fit_unit/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: threads_up_to(32)
    resources:
        mem_mb=memory(1000, per_input_mb=10),
        runtime=by_config(lambda config: sgd_runtime(400, config.dimensions)),
    params:
        **settings("fit_unit", columns=configured("fit.tuning_columns"), seed=planned("seed")),
    script:
        "../scripts/fit_unit.py"


rule save_map:
    input:
        source=source_matrix,
        target=target_vectors,
        split=target_split,
        fit=pair_file("fits/in_sample"),
        methods=METHODS_FILE,
        vocab=planned("vocab"),
        counts=lambda wildcards: plan(wildcards).counts(plan(wildcards).source_context),
    output:
        directory(f"{PAIR}/map"),
    log:
        f"{SEED}logs/save_map/{{source}}-{{target}}.log",
    benchmark:
        f"{SEED}timings/save_map/{{source}}-{{target}}.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=0.7),
        runtime=runtime(5, per_input_gb=5),
    params:
        **settings(
            "save_map",
            text=configured("text"),
            context=planned("source_context"),
            weight=lambda wildcards: plan(wildcards).config.counts.weight(wildcards.source),
        ),
    script:
        "../scripts/save_map.py"
