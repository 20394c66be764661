"""Rules that train the embeddings of both studies, and write them to trained/{name}/.

In the Bollegala study, `{name}` is a model, such as `sgns`. The Levy study appends hyperparameters,
as in `sgns-win_2`.

`{run}` is one combination of settings in a parameter sweep. An input that is the same for several
runs or seeds is built only once, and `shared(path)` gives the path where it is built.
"""

from countbridge._workflow.resources import training_runtime


rule train_sgns:
    input:
        tokens=shared("<results>/{run}tokens"),
        vocab=shared("<results>/{run}vocab.tsv"),
    output:
        directory("<results>/{run}{seed}trained/{name}"),
    log:
        "<results>/{run}{seed}logs/train/{name}.log",
    benchmark:
        "<results>/{run}{seed}timings/train/{name}.tsv"
    wildcard_constraints:
        name="sgns(-[^/]+)?",
    # Start these jobs first. Reproducible gensim training uses one thread, so they take longest.
    priority: 1
    conda:
        "../../envs/compute.yaml"
    threads: training_threads
    resources:
        mem_mb=memory(1000, per_input_mb=0.7),
        runtime=training_runtime(get_train_spec),
    params:
        spec=train_spec_param,
        version=training_version,
    script:
        "../scripts/train_word2vec.py"


use rule train_sgns as train_cbow with:
    wildcard_constraints:
        name="cbow",


rule train_svd:
    input:
        ppmi=shared(
            "<results>/{run}{seed}explicit/{context}/{weighting}",
            context=training_context,
            weighting=lambda wildcards: get_train_spec(wildcards).weight.name,
        ),
        vocab=shared("<results>/{run}vocab.tsv"),
    output:
        directory("<results>/{run}{seed}trained/{name}"),
    log:
        "<results>/{run}{seed}logs/train/{name}.log",
    benchmark:
        "<results>/{run}{seed}timings/train/{name}.tsv"
    wildcard_constraints:
        name="svd(-[^/]+)?",
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=resource_from_config(
            lambda config: memory(1000, per_input_mb=1.5 + config.dimensions / 100)
        ),
        runtime=training_runtime(get_train_spec),
    params:
        spec=train_spec_param,
        version=training_version,
    script:
        "../scripts/train_svd.py"


# With the native backend (countbridge's own trainer), this rule trains GloVe from the counts.
# With the glove-python backend, `glove_python_problem` exports the counts, `glove_python` trains on
# them, and this rule only stores the resulting vectors.
rule train_glove:
    input:
        data=branch(
            lambda wildcards: get_train_spec(wildcards).backend == "native",
            then=shared("<results>/{run}{seed}counts/{context}", context=training_context),
            otherwise="<results>/{run}{seed}drafts/{name}_vectors.npz",
        ),
        vocab=shared("<results>/{run}vocab.tsv"),
    output:
        directory("<results>/{run}{seed}trained/{name}"),
    log:
        "<results>/{run}{seed}logs/train/{name}.log",
    benchmark:
        "<results>/{run}{seed}timings/train/{name}.tsv"
    wildcard_constraints:
        name="glove(-[^/]+)?",
    conda:
        "../../envs/compute.yaml"
    threads: training_threads
    resources:
        mem_mb=resource_from_config(
            lambda config: memory(1000, per_input_mb=2.5 + config.dimensions / 200)
        ),
        runtime=training_runtime(get_train_spec),
    params:
        spec=train_spec_param,
        version=training_version,
    script:
        "../scripts/train_glove.py"


# Exports glove-python's input: the counts and the training settings.
rule glove_python_problem:
    input:
        shared("<results>/{run}{seed}counts/{context}", context=training_context),
    output:
        temp("<results>/{run}{seed}drafts/{name}_problem.npz"),
    log:
        "<results>/{run}{seed}logs/glove_python_problem/{name}.log",
    benchmark:
        "<results>/{run}{seed}timings/glove_python_problem/{name}.tsv"
    priority: 1
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=4),
        runtime=runtime(5, per_input_gb=3),
    params:
        spec=train_spec_param,
        version=training_version,
    script:
        "../scripts/glove_python_problem.py"


# This uses `shell`, because glove-python needs Python 3.8, where `script` does not work.
rule glove_python:
    input:
        "<results>/{run}{seed}drafts/{name}_problem.npz",
    output:
        temp("<results>/{run}{seed}drafts/{name}_vectors.npz"),
    log:
        "<results>/{run}{seed}logs/glove_python/{name}.log",
    benchmark:
        "<results>/{run}{seed}timings/glove_python/{name}.tsv"
    priority: 1
    conda:
        "../../envs/glove.yaml"
    threads: training_threads
    resources:
        mem_mb=resource_from_config(
            lambda config: memory(600, per_input_mb=2 + config.dimensions / 200)
        ),
        runtime=training_runtime(get_train_spec),
    params:
        version=training_version,
    shell:
        'python -Iu "$PYTHONPATH/countbridge/_training/glove_python_step.py" '
        "{input:q} {output:q} {threads} > {log:q} 2>&1"
