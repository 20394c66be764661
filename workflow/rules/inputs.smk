"""Input functions: from the wildcards of a job to the paths and settings that it needs."""


def each_pair(file):
    """An input function for this file or folder of every pair."""
    return lambda wildcards: plan(wildcards).each_pair(file)


def source_matrix(wildcards):
    return plan(wildcards).source(wildcards.source, unit_rows=wildcards.get("variant") == "unit")


def target_vectors(wildcards):
    return plan(wildcards).target(wildcards.target)


def target_split(wildcards):
    return plan(wildcards).split(wildcards.target)


def context_of(wildcards):
    return plan(wildcards).contexts[wildcards.context]


def trained_by(backend, *models):
    """A pattern for the names of these models' spaces. It matches nothing if there is none."""
    names = [
        re.escape(name)
        for name, spec in PLAN.trainings.items()
        if spec.backend == backend and spec.model in models
    ]
    return "|".join(names) or "(?!)"


def training_spec(wildcards):
    return plan(wildcards).trainings[wildcards.name]


def training_counts(wildcards):
    return plan(wildcards).counts(training_spec(wildcards).context)


def training_ppmi(wildcards):
    spec = training_spec(wildcards)
    return plan(wildcards).explicit(spec.context, spec.weight)


def tuning_table(wildcards):
    """The variant `held_out` has none of its own."""
    variant = "unit" if wildcards.variant == "unit" else "in_sample"
    return f"{PAIR}/tuning/{variant}.tsv".format(**wildcards)


def curve_passes(wildcards):
    return [] if wildcards.variant == "unit" else CONFIG.fit.curve(wildcards.source)


def levy_model(wildcards):
    return plan(wildcards).levy_model(wildcards.model)


def replicate_vectors(wildcards):
    return plan_for(plan(wildcards).replicate_seed).trained(wildcards.target)


def beyond_outcomes(wildcards):
    folder = f"{plan(wildcards).folder}/beyond"
    return [
        *(f"{folder}/pairs/{source}/{target}.tsv" for source, target in PLAN.pairs),
        *(f"{folder}/shared/{source}.tsv" for source in CONFIG.sources),
        *(f"{folder}/twins/{model}.tsv" for model in CONFIG.models),
    ]


def tables_of_all_seeds(*names):
    return [plan_for(seed).table(name) for name in names for seed in CONFIG.all_seeds]
