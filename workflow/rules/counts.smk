"""Reads tokens/ and vocab.tsv. Writes counts/{context}/ and explicit/{context}/{weighting}/."""

# Steps get it as a resource. As a param, changing it would count everything again.
COUNTING_BYTES = parse_size(CONFIG.counts.memory)


for plan in PLANS:

    rule:
        name:
            plan.rule("count_shard")
        input:
            tokens=f"{OUT}/tokens",
            vocab=f"{OUT}/vocab.tsv",
        output:
            temp(directory(f"{plan.folder}/counts/shards/{{context}}-{{shard}}")),
        log:
            plan.log("count_shard/{context}-{shard}"),
        benchmark:
            plan.timing("count_shard/{context}-{shard}")
        # GloVe, the longest job, waits for its counts.
        priority: 2
        conda:
            env("compute")
        threads: CONFIG.threads
        resources:
            mem_mb=memory(COUNTING_BYTES / 1e6),
            counting_bytes=COUNTING_BYTES,
            runtime=runtime(10, 30 / CONFIG.counts.shards),
        params:
            **settings(
                "count_shard",
                context=at(plan.contexts.get, "context"),
                shards=CONFIG.counts.shards,
            ),
        script:
            "../scripts/count_shard.py"

    rule:
        name:
            plan.rule("merge_counts")
        input:
            [
                f"{plan.folder}/counts/shards/{{context}}-{shard}"
                for shard in range(CONFIG.counts.shards)
            ],
        output:
            directory(f"{plan.folder}/counts/{{context}}"),
        log:
            plan.log("merge_counts/{context}"),
        benchmark:
            plan.timing("merge_counts/{context}")
        priority: 2
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(COUNTING_BYTES / 1e6),
            counting_bytes=COUNTING_BYTES,
            runtime=runtime(10, 3),
        params:
            **settings("merge_counts"),
        script:
            "../scripts/merge_counts.py"

    rule:
        name:
            plan.rule("weigh")
        input:
            f"{plan.folder}/counts/{{context}}",
        output:
            directory(f"{plan.folder}/explicit/{{context}}/{{weighting}}"),
        log:
            plan.log("weigh/{context}-{weighting}"),
        benchmark:
            plan.timing("weigh/{context}-{weighting}")
        group:
            "weigh"
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(500),
            runtime=runtime(5, 3),
            turns=1,
        params:
            **settings("weigh", weight=at(plan.weights.get, "weighting")),
        script:
            "../scripts/weigh.py"
