"""Reads tokens/, counts/ or explicit/. Writes trained/{name}/, for both studies.

A name starts with its model. The first study's have nothing after it.
"""

from countbridge._pipeline.train_resources import training_runtime

# gensim and glove-python are reproducible on one thread only. Snakemake caps this at --cores.
RACING_THREADS = 1 if CONFIG.training.reproducible else max(CONFIG.threads, 8)
GLOVE_IS_NATIVE = "glove" not in PLAN.trainings or PLAN.trainings["glove"].backend == "native"


rule train_word2vec:
    input:
        tokens=f"{OUT}/tokens",
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{OUT}/trained/{{name}}"),
    log:
        log_file("train/{name}"),
    benchmark:
        timing_file("train/{name}")
    wildcard_constraints:
        name="(sgns|cbow)[^/]*",
    # The longest jobs start first.
    priority: 1
    conda:
        env("compute")
    threads: RACING_THREADS
    resources:
        mem_mb=memory(1000, 0.7),
        runtime=training_runtime(PLAN.trainings),
    params:
        code=code("train_word2vec"),
        spec=lambda wildcards: plain(PLAN.trainings[wildcards.name]),
    script:
        "../scripts/train_word2vec.py"


rule train_svd:
    input:
        matrix=lambda wildcards: PLAN.explicit(
            PLAN.trainings[wildcards.name].context, PLAN.trainings[wildcards.name].weight
        ),
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{OUT}/trained/{{name}}"),
    log:
        log_file("train/{name}"),
    benchmark:
        timing_file("train/{name}")
    wildcard_constraints:
        name="svd[^/]*",
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000, 1.5 + CONFIG.dimensions / 100),
        runtime=runtime(10, CONFIG.dimensions / 10),
    params:
        code=code("train_svd"),
        spec=lambda wildcards: plain(PLAN.trainings[wildcards.name]),
    script:
        "../scripts/train_svd.py"


rule train_glove:
    input:
        counts=lambda wildcards: PLAN.counts(PLAN.trainings[wildcards.name].context),
        vocab=f"{OUT}/vocab.tsv",
    output:
        directory(f"{OUT}/trained/{{name}}"),
    log:
        log_file("train/{name}"),
    benchmark:
        timing_file("train/{name}")
    wildcard_constraints:
        name="glove[^/]*" if GLOVE_IS_NATIVE else "glove-[^/]+",
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, 2.5 + CONFIG.dimensions / 200),
        runtime=training_runtime(PLAN.trainings),
    params:
        code=code("train_glove"),
        spec=lambda wildcards: plain(PLAN.trainings[wildcards.name]),
    script:
        "../scripts/train_glove.py"


if not GLOVE_IS_NATIVE:
    GLOVE = PLAN.trainings["glove"]

    rule glove_python_problem:
        input:
            PLAN.counts(GLOVE.context),
        output:
            temp(f"{OUT}/drafts/glove_problem.npz"),
        log:
            log_file("glove_python_problem"),
        benchmark:
            timing_file("glove_python_problem")
        priority: 1
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(600, 4),
            runtime=runtime(5, 3),
        params:
            code=code("train_glove_python_problem"),
            spec=plain(GLOVE),
        script:
            "../scripts/train_glove_python_problem.py"

    # `shell`, because `script` cannot run on Python 3.8.
    rule glove_python:
        input:
            f"{OUT}/drafts/glove_problem.npz",
        output:
            temp(f"{OUT}/drafts/glove_vectors.npz"),
        log:
            log_file("glove_python"),
        benchmark:
            timing_file("glove_python")
        priority: 1
        conda:
            env("glove")
        threads: RACING_THREADS
        resources:
            mem_mb=memory(600, 2 + CONFIG.dimensions / 200),
            runtime=runtime(10, 0.06 * GLOVE.epochs * GLOVE.dim),
        params:
            code=code_digest(library_file("_training/glove_python_step.py")),
        shell:
            'python -Iu "$PYTHONPATH/countbridge/_training/glove_python_step.py" '
            "{input:q} {output:q} {threads} > {log:q} 2>&1"

    rule glove_python_vectors:
        input:
            vectors=f"{OUT}/drafts/glove_vectors.npz",
            vocab=f"{OUT}/vocab.tsv",
        output:
            directory(f"{OUT}/trained/glove"),
        log:
            log_file("train/glove"),
        benchmark:
            timing_file("train/glove")
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(800, 3),
            runtime=runtime(5),
        params:
            code=code("train_glove_python_vectors"),
            spec=plain(GLOVE),
        script:
            "../scripts/train_glove_python_vectors.py"
