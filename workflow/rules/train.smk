"""Reads tokens/, counts/ or explicit/. Writes trained/{name}/, for both studies.

A name starts with its model. The first study's have nothing after it.
"""

from countbridge._training.trainers import TRAINERS
from countbridge._workflow.resources import training_runtime

# gensim and glove-python are reproducible on one thread only. Snakemake caps this at --cores.
RACING_THREADS = 1 if CONFIG.training.reproducible else max(CONFIG.threads, 8)
TRAINING_THREADS = {"one": 1, "safe": CONFIG.threads, "racing": RACING_THREADS}


for plan in PLANS if PLANS[1:] else [PLAN, *TWINS]:
    for trainer in TRAINERS:

        rule:
            name:
                plan.rule(f"train_{trainer.module}")
            input:
                data=at(plan.training_data, "name"),
                vocab=f"{OUT}/vocab.tsv",
            output:
                directory(f"{plan.folder}/trained/{{name}}"),
            log:
                plan.log("train/{name}"),
            benchmark:
                plan.timing("train/{name}")
            wildcard_constraints:
                name=trained_by(trainer),
            # Those that must stay on one thread are the longest jobs, and start first.
            priority: int(trainer.threads == "racing")
            conda:
                env("compute")
            threads: TRAINING_THREADS[trainer.threads]
            resources:
                mem_mb=memory(1000, trainer.memory(CONFIG.dimensions)),
                runtime=training_runtime(plan.trainings),
            params:
                **settings(
                    "train",
                    f"_training/{trainer.module}.py",
                    trainer=trainer.module,
                    reads=trainer.reads,
                    resumes=trainer.resumes,
                    spec=at(plan.trainings.get, "name"),
                ),
            script:
                "../scripts/train.py"

    if "glove" in environments(CONFIG.models):
        GLOVE = plan.trainings["glove"]

        rule:
            name:
                plan.rule("glove_python_problem")
            input:
                plan.counts(GLOVE.context),
            output:
                temp(f"{plan.folder}/drafts/glove_problem.npz"),
            log:
                plan.log("glove_python_problem"),
            benchmark:
                plan.timing("glove_python_problem")
            priority: 1
            conda:
                env("compute")
            threads: 1
            resources:
                mem_mb=memory(600, 4),
                runtime=runtime(5, 3),
            params:
                **settings("glove_python_problem", spec=GLOVE),
            script:
                "../scripts/glove_python_problem.py"

        # `shell`, because `script` cannot run on Python 3.8.
        rule:
            name:
                plan.rule("glove_python")
            input:
                f"{plan.folder}/drafts/glove_problem.npz",
            output:
                temp(f"{plan.folder}/drafts/glove_vectors.npz"),
            log:
                plan.log("glove_python"),
            benchmark:
                plan.timing("glove_python")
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

        rule:
            name:
                plan.rule("glove_python_vectors")
            input:
                vectors=f"{plan.folder}/drafts/glove_vectors.npz",
                vocab=f"{OUT}/vocab.tsv",
            output:
                directory(f"{plan.folder}/trained/glove"),
            log:
                plan.log("train/glove"),
            benchmark:
                plan.timing("train/glove")
            conda:
                env("compute")
            threads: 1
            resources:
                mem_mb=memory(800, 3),
                runtime=runtime(5),
            params:
                **settings("glove_python_vectors", spec=GLOVE),
            script:
                "../scripts/glove_python_vectors.py"
