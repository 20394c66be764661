"""The functions that give a job its params and threads."""

from countbridge._workflow.snakemake_internals import max_threads


def vector_entry(wildcards):
    return plan(wildcards).config.vector_files[wildcards.target]


def context_spec(wildcards):
    return as_param(plan(wildcards).contexts[wildcards.context])


def training(wildcards):
    return plan(wildcards).trainings[wildcards["name"]]


def training_param(wildcards):
    return as_param(training(wildcards))


def training_version(wildcards):
    spec = training(wildcards)
    return version(spec.model if spec.backend == "native" else spec.backend)


def training_threads(wildcards):
    """Native training takes a whole node. The packages are reproducible on one thread only."""
    if training(wildcards).backend == "native":
        return min(max_threads(workflow) or CONFIG.threads, 32)
    return 1 if training(wildcards).reproducible else max(CONFIG.threads, 8)


def sgd_threads(columns):
    """SGD is cheapest with 64 columns to a thread. It fills a node with its jobs side by side."""
    return min(CONFIG.threads, -int(-columns // 64))


def curve_passes(wildcards):
    return {"passes": plan(wildcards).config.fit.curve(wildcards.source, wildcards.variant)}


def tuning_columns(wildcards):
    return {"columns": plan(wildcards).config.fit.tuning_columns}


def first_study_config(wildcards):
    values = public_values(plan(wildcards).config)
    return {key: value for key, value in values.items() if key != "levy"}


def report_setup(wildcards):
    config = plan(wildcards).config
    return {
        "corpus": known_corpus(config.corpus),
        "dimensions": config.dimensions,
        "window": config.window,
        "group_figures": config.group_figures,
    }


def describe_run(run):
    """Say where one run's results lie, in the fields of a `SweptRun`."""
    own, name = make_plan(SWEEP, run), run_name(run)
    errors = {}
    for seed in own.config.all_seeds:
        for source, target in own.pairs:
            path = f"pairs/{source}/{target}/errors.tsv"
            folder = shared_folder(make_plan(SWEEP, run, seed), path)
            errors[seed, source, target] = f"{RESULTS}/{folder}{path}"
    shown = {choice.key: choice.shown for choice in run}
    values = {key: shown[key] for key in SWEEP.keys}
    tables = f"{RESULTS}/runs/{name}/tables"
    return {"name": name, "values": values, "tables": tables, "errors": errors}
