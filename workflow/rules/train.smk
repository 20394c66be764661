"""Reads tokens/, counts/ or explicit/. Writes trained/{name}/, for both studies.

A name starts with its model, and the first study's have nothing after it. Each backend's rule takes
the names that the config gives to that backend.
"""

from countbridge._workflow.resources import training_runtime


rule train_word2vec:
    input:
        tokens=accepted_tokens,
        vocab=planned("vocab"),
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        run=runs_training("gensim", "sgns", "cbow"),
    # Jobs that must stay on one thread are the longest, and start first.
    priority: 1
    conda:
        env("compute")
    threads: racing_threads
    resources:
        mem_mb=memory(1000, per_input_mb=0.7),
        runtime=training_runtime(training_spec),
    params:
        **settings("train_word2vec", spec=training_spec),
    script:
        "../scripts/train_word2vec.py"


rule train_native_word2vec:
    input:
        tokens=accepted_tokens,
        vocab=planned("vocab"),
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        run=runs_training("native", "sgns", "cbow"),
    conda:
        env("compute")
    threads: threads_up_to(32)
    resources:
        mem_mb=memory(1000, per_input_mb=0.7),
        runtime=training_runtime(training_spec),
    params:
        **settings("train_native_word2vec", spec=training_spec),
    script:
        "../scripts/train_native_word2vec.py"


rule train_svd:
    input:
        ppmi=training_ppmi,
        vocab=planned("vocab"),
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        run=runs_training("native", "svd"),
    conda:
        env("compute")
    threads: threads_up_to(8)
    resources:
        mem_mb=by_config(lambda config: memory(1000, per_input_mb=1.5 + config.dimensions / 100)),
        runtime=training_runtime(training_spec),
    params:
        **settings("train_svd", spec=training_spec),
    script:
        "../scripts/train_svd.py"


rule train_glove:
    input:
        counts=training_counts,
        vocab=planned("vocab"),
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        run=runs_training("native", "glove"),
    conda:
        env("compute")
    threads: threads_up_to(32)
    resources:
        mem_mb=by_config(lambda config: memory(1000, per_input_mb=2.5 + config.dimensions / 200)),
        runtime=training_runtime(training_spec),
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
    threads: racing_threads
    resources:
        mem_mb=by_config(lambda config: memory(600, per_input_mb=2 + config.dimensions / 200)),
        runtime=training_runtime(training_spec),
    params:
        code=code_digest(library_file("_training/glove_python_step.py")),
    shell:
        'python -Iu "$PYTHONPATH/countbridge/_training/glove_python_step.py" '
        "{input:q} {output:q} {threads} > {log:q} 2>&1"


rule glove_python_vectors:
    input:
        vectors=f"{SEED}drafts/{{name}}_vectors.npz",
        vocab=planned("vocab"),
    output:
        directory(f"{SEED}trained/{{name}}"),
    log:
        f"{SEED}logs/train/{{name}}.log",
    benchmark:
        f"{SEED}timings/train/{{name}}.tsv"
    wildcard_constraints:
        run=runs_training("glove-python", "glove"),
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
