"""Reads tokens/, counts/ or explicit/. Writes trained/{name}/, for both studies.

A name starts with its model, and the first study's have nothing after it. Each backend's rule takes
the names that the config gives to that backend.
"""

from countbridge._workflow.resources import training_runtime

# gensim and glove-python are reproducible on one thread only. Snakemake caps this at --cores.
RACING_THREADS = 1 if CONFIG.training.reproducible else max(CONFIG.threads, 8)


rule train_word2vec:
    input:
        tokens=f"{OUT}/tokens",
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        name=trained_by("gensim", "sgns", "cbow"),
    # Jobs that must stay on one thread are the longest, and start first.
    priority: 1
    conda:
        env("compute")
    threads: RACING_THREADS
    resources:
        mem_mb=memory(1000, per_input_mb=0.7),
        runtime=training_runtime(PLAN.trainings),
    params:
        **settings("train_word2vec", spec=training_spec),
    script:
        "../scripts/train_word2vec.py"


rule train_native_word2vec:
    input:
        tokens=f"{OUT}/tokens",
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        name=trained_by("native", "sgns", "cbow"),
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, per_input_mb=0.7),
        runtime=training_runtime(PLAN.trainings),
    params:
        **settings("train_native_word2vec", spec=training_spec),
    script:
        "../scripts/train_native_word2vec.py"


rule train_svd:
    input:
        ppmi=training_ppmi,
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        name=trained_by("scipy", "svd"),
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=1.5 + CONFIG.dimensions / 100),
        runtime=training_runtime(PLAN.trainings),
    params:
        **settings("train_svd", spec=training_spec),
    script:
        "../scripts/train_svd.py"


rule train_glove:
    input:
        counts=training_counts,
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        name=trained_by("native", "glove"),
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, per_input_mb=2.5 + CONFIG.dimensions / 200),
        runtime=training_runtime(PLAN.trainings),
    params:
        **settings("train_glove", spec=training_spec),
    script:
        "../scripts/train_glove.py"


# glove-python needs Python 3.8, so it has an environment of its own, and takes three steps.
rule glove_python_problem:
    input:
        training_counts,
    output:
        temp(f"{SEED}drafts/{{name}}_problem.npz"),
    log:
        f"{SEED}logs/glove_python_problem/{{name}}.log",
    benchmark:
        f"{SEED}timings/glove_python_problem/{{name}}.tsv"
    priority: 1
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=4),
        runtime=runtime(5, per_input_gb=3),
    params:
        **settings("glove_python_problem", spec=training_spec),
    script:
        "../scripts/glove_python_problem.py"


# `shell`, because `script` cannot run on Python 3.8.
rule glove_python:
    input:
        f"{SEED}drafts/{{name}}_problem.npz",
    output:
        temp(f"{SEED}drafts/{{name}}_vectors.npz"),
    log:
        f"{SEED}logs/glove_python/{{name}}.log",
    benchmark:
        f"{SEED}timings/glove_python/{{name}}.tsv"
    priority: 1
    conda:
        env("glove")
    threads: RACING_THREADS
    resources:
        mem_mb=memory(600, per_input_mb=2 + CONFIG.dimensions / 200),
        runtime=training_runtime(PLAN.trainings),
    params:
        code=code_digest(library_file("_training/glove_python_step.py")),
    shell:
        'python -Iu "$PYTHONPATH/countbridge/_training/glove_python_step.py" '
        "{input:q} {output:q} {threads} > {log:q} 2>&1"


rule glove_python_vectors:
    input:
        vectors=f"{SEED}drafts/{{name}}_vectors.npz",
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        name=trained_by("glove-python", "glove"),
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=3),
        runtime=runtime(5),
    params:
        **settings("glove_python_vectors", spec=training_spec),
    script:
        "../scripts/glove_python_vectors.py"
