"""Reads vocab.tsv and the targets that are files. Writes vectors/, split.tsv and splits/."""


rule import_vectors:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        files=user_files(files_of_target),
    output:
        directory("<results>/{run}vectors/{target}"),
    log:
        "<results>/{run}logs/import_vectors/{target}.log",
    benchmark:
        "<results>/{run}timings/import_vectors/{target}.tsv"
    # A file that cannot serve should stop the run before the costly jobs.
    priority: 3
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=3),
        runtime=runtime(5, per_input_gb=5),
    params:
        path=vector_entry,
        sha256=checksum(files_of_target),
        version=version("import"),
    script:
        "../scripts/import_vectors.py"


# `update` leaves the old split in place for the script, so that an upgrade never redraws it.
rule split:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        vectors=[],
        own_benchmarks=user_files(setting("own_benchmarks")),
    output:
        update("<results>/{run}{seed}split.tsv"),
    log:
        "<results>/{run}{seed}logs/split.log",
    benchmark:
        "<results>/{run}{seed}timings/split.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(5),
    params:
        own_benchmarks=setting("own_benchmarks"),
        sha256=checksum(setting("own_benchmarks")),
        sizes=setting("fit.split_sizes"),
        seed=job_seed,
        version=version("split"),
    script:
        "../scripts/split.py"


# A file of vectors has a split of its own, of the words that it shares with the corpus.
use rule split as split_imported with:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        vectors=shared("<results>/{run}vectors/{target}"),
        own_benchmarks=user_files(setting("own_benchmarks")),
    output:
        update("<results>/{run}{seed}splits/{target}.tsv"),
    log:
        "<results>/{run}{seed}logs/split/{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/split/{target}.tsv"
