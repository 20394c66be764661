"""Reads explicit/, trained/ and split.tsv. Writes tuning/, fits/ and map/ in each pair's folder.

A pair is fitted three times: `in_sample` as published, `held_out` without any benchmark word, and
`unit` on rows of unit length.
"""

TUNING_COLUMNS = min(CONFIG.fit.tuning_columns, CONFIG.dimensions)


wildcard_constraints:
    variant="in_sample|held_out|unit",


for plan in PLANS:
    pair = f"{plan.folder}/pairs/{{source}}/{{target}}"

    rule:
        name:
            plan.rule("tune")
        input:
            **pair_inputs(plan, "variant"),
        output:
            f"{pair}/tuning/{{variant}}.tsv",
        log:
            plan.log("tune/{source}-{target}-{variant}"),
        benchmark:
            plan.timing("tune/{source}-{target}-{variant}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(600, 3),
            runtime=sgd_runtime(CONFIG.fit.total_passes, TUNING_COLUMNS),
        params:
            **settings("tune", grid=CONFIG.fit.grid, seed=plan.config.seed),
        script:
            "../scripts/tune.py"

    rule:
        name:
            plan.rule("fit_shard")
        input:
            **pair_inputs(plan, "variant"),
            tuning=at(plan.pair_tuning, "source", "target", "variant"),
        output:
            temp(directory(f"{pair}/shards/{{variant}}-{{shard}}")),
        log:
            plan.log("fit_shard/{source}-{target}-{variant}-{shard}"),
        benchmark:
            plan.timing("fit_shard/{source}-{target}-{variant}-{shard}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(600, 1.2 + 6 / CONFIG.fit.shards),
            runtime=sgd_runtime(
                max(CONFIG.fit.curve_passes, *CONFIG.fit.passes),
                CONFIG.dimensions / CONFIG.fit.shards,
            ),
        params:
            **settings(
                "fit_shard", shards=CONFIG.fit.shards, curve=pair_curve, seed=plan.config.seed
            ),
        script:
            "../scripts/fit_shard.py"

    rule:
        name:
            plan.rule("join_shards")
        input:
            [f"{pair}/shards/{{variant}}-{shard}" for shard in range(CONFIG.fit.shards)],
        output:
            directory(f"{pair}/fits/{{variant}}"),
        log:
            plan.log("join_shards/{source}-{target}-{variant}"),
        benchmark:
            plan.timing("join_shards/{source}-{target}-{variant}")
        group:
            "join"
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(300, 1.2),
            runtime=runtime(3, 2),
            turns=1,
        params:
            **settings("join_shards"),
        script:
            "../scripts/join_shards.py"

    rule:
        name:
            plan.rule("fit_exact")
        input:
            **pair_inputs(plan),
        output:
            directory(f"{pair}/fits/exact"),
        log:
            plan.log("fit_exact/{source}-{target}"),
        benchmark:
            plan.timing("fit_exact/{source}-{target}")
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(1000, 8),
            runtime=sgd_runtime(1000, CONFIG.dimensions),
        params:
            **settings("fit_exact", columns=CONFIG.fit.tuning_columns, seed=plan.config.seed),
        script:
            "../scripts/fit_exact.py"

    rule:
        name:
            plan.rule("save_map")
        input:
            **pair_inputs(plan),
            fit=f"{pair}/fits/in_sample",
            vocab=f"{OUT}/vocab.tsv",
            counts=plan.counts(plan.source_context),
        output:
            directory(f"{pair}/map"),
        log:
            plan.log("save_map/{source}-{target}"),
        benchmark:
            plan.timing("save_map/{source}-{target}")
        group:
            "map"
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(800, 0.7),
            runtime=runtime(5, 5),
            turns=1,
        params:
            **settings(
                "save_map",
                text=CONFIG.text,
                context=plan.source_context,
                weight=lambda wildcards: CONFIG.counts.weight(wildcards.source),
            ),
        script:
            "../scripts/save_map.py"
