"""Functions that compute the params and threads of a job.

A run is one combination of settings in a parameter sweep. `get_plan(wildcards)` returns the
settings for the job's run and seed (see common.smk).
"""

from countbridge._workflow.snakemake_internals import max_threads


def imported_target_path(wildcards):
    return get_plan(wildcards).config.vector_files[wildcards.target]


def context_spec(wildcards):
    return as_param(get_plan(wildcards).contexts[wildcards.context])


def get_train_spec(wildcards):
    return get_plan(wildcards).train_specs[wildcards["name"]]


def train_spec_param(wildcards):
    return as_param(get_train_spec(wildcards))


def training_version(wildcards):
    spec = get_train_spec(wildcards)
    return version(spec.model if spec.backend == "native" else spec.backend)


def training_threads(wildcards):
    """Return the number of training threads.

    The native backend (countbridge's own trainers) uses up to 32 threads. On a cluster, it asks for
    all of a node's cores, up to that limit. gensim and glove-python are reproducible only on one
    thread.
    """
    if get_train_spec(wildcards).backend == "native":
        return min(max_threads(workflow) or CONFIG.threads, 32)
    return 1 if get_train_spec(wildcards).reproducible else max(CONFIG.threads, 8)


def sgd_threads(n_dimensions):
    """Return one thread per 64 target dimensions, the most efficient ratio for SGD.

    Snakemake keeps any remaining cores busy by running several jobs at once.
    """
    return min(CONFIG.threads, -int(-n_dimensions // 64))


def curve_passes(wildcards):
    fit = get_plan(wildcards).config.fit
    return {"passes": fit.curve_checkpoints(wildcards.source, wildcards.variant)}


def tuning_columns(wildcards):
    return {"columns": get_plan(wildcards).config.fit.tuning_columns}


def bollegala_config(wildcards):
    """Return the config values that the Bollegala study records in its provenance."""
    values = redacted_config_values(get_plan(wildcards).config)
    return {key: value for key, value in values.items() if key != "levy"}


def report_setup(wildcards):
    config = get_plan(wildcards).config
    return {
        "corpus": builtin_corpus_name(config.corpus),
        "dimensions": config.dimensions,
        "window": config.window,
        "group_figures": config.group_figures,
    }


def describe_run(run):
    """Return the fields of `SweepRunResults`: a run's name, swept settings and result paths.

    `run` is a tuple with one `Choice` (a key and its value) for each swept config key.
    """
    run_plan, name = make_plan(SWEEP, run), run_name(run)
    errors = {}
    for seed in run_plan.config.all_seeds:
        for source, target in run_plan.pairs:
            path = f"pairs/{source}/{target}/errors.tsv"
            folder = shared_folder(make_plan(SWEEP, run, seed), path)
            errors[seed, source, target] = f"{RESULTS}/{folder}{path}"
    labels = {choice.key: choice.label for choice in run}
    values = {key: labels[key] for key in SWEEP.keys}
    tables = f"{RESULTS}/runs/{name}/tables"
    return {"name": name, "values": values, "tables": tables, "errors": errors}
