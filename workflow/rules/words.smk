"""Reads vocab.tsv and the targets that are files. Writes vectors/, split.tsv and splits/."""


rule import_vectors:
    input:
        vocab=planned("vocab"),
        files=lambda wildcards: given_target(wildcards).files,
    output:
        directory(f"{RUN}vectors/{{target}}"),
    log:
        f"{RUN}logs/import_vectors/{{target}}.log",
    benchmark:
        f"{RUN}timings/import_vectors/{{target}}.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=3),
        runtime=runtime(5, per_input_gb=5),
    params:
        # The size shows a file that was swapped for an older one.
        **settings(
            "import_vectors",
            path=lambda wildcards: given_target(wildcards).path,
            size=lambda wildcards: given_target(wildcards).size,
        ),
    script:
        "../scripts/import_vectors.py"


# `update` leaves the old split in place for the script, so that an upgrade never redraws it.
rule split:
    input:
        vocab=planned("vocab"),
        vectors=[],
        own_benchmarks=configured("own_benchmarks"),
    output:
        update(f"{SEED}split.tsv"),
    log:
        f"{SEED}logs/split.log",
    benchmark:
        f"{SEED}timings/split.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(5),
    params:
        **settings("split", sizes=configured("fit.split_sizes"), seed=planned("seed")),
    script:
        "../scripts/split.py"


# A file of vectors has a split of its own, of the words that it shares with the corpus.
use rule split as split_shared with:
    input:
        vocab=planned("vocab"),
        vectors=target_vectors,
        own_benchmarks=configured("own_benchmarks"),
    output:
        update(f"{SEED}splits/{{target}}.tsv"),
    log:
        f"{SEED}logs/split/{{target}}.log",
    benchmark:
        f"{SEED}timings/split/{{target}}.tsv"
