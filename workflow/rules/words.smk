"""Rules that import the user's vector files, and split the vocabulary for training and testing.

An imported file becomes a target: an embedding that the maps predict. `shared(path)` locates an
input that several sweep runs may share (see inputs.smk).
"""


rule import_vectors:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        files=user_files(imported_target_files),
    output:
        directory("<results>/{run}vectors/{target}"),
    log:
        "<results>/{run}logs/import_vectors/{target}.log",
    benchmark:
        "<results>/{run}timings/import_vectors/{target}.tsv"
    # Run early, so that an unusable file fails before the expensive jobs start.
    priority: 3
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=3),
        runtime=runtime(5, per_input_gb=5),
    params:
        path=imported_target_path,
        sha256=checksum(imported_target_files),
        version=version("import"),
    script:
        "../scripts/import_vectors.py"


# `update` stops Snakemake from deleting the previous split. The script reads that split, so that
# the held-out words stay the same after countbridge is upgraded.
rule split:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        vectors=[],
        user_benchmarks=user_files(setting("benchmark_paths")),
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
        user_benchmarks=setting("benchmark_paths"),
        sha256=checksum(setting("benchmark_paths")),
        sizes=setting("fit.split_sizes"),
        seed=job_seed,
        version=version("split"),
    script:
        "../scripts/split.py"


# An imported target gets a separate split, restricted to the words that it shares with the corpus.
use rule split as split_imported with:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        vectors=shared("<results>/{run}vectors/{target}"),
        user_benchmarks=user_files(setting("benchmark_paths")),
    output:
        update("<results>/{run}{seed}splits/{target}.tsv"),
    log:
        "<results>/{run}{seed}logs/split/{target}.log",
    benchmark:
        "<results>/{run}{seed}timings/split/{target}.tsv"
