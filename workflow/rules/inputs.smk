"""The input functions."""

from functools import partial


def shared(path, **values):
    """Name an input that runs and seeds may share.

    `{run}` and `{seed}` keep only the folders that the input depends on. So every seed finds the
    same counts, and every `window` of a sweep finds the same vocabulary. Outside a sweep, and for
    the first seed, this changes nothing. stages.py lists what each path depends on.

    Keywords fill other placeholders, as in `expand`, and may be functions of the wildcards.
    """
    within = re.sub(r"^<results>/(\{run\})?(\{seed\})?", "", path)

    def find(wildcards):
        names = dict(wildcards.items()) | values
        names |= {name: each(names) for name, each in values.items() if callable(each)}
        found = [
            f"<results>/{shared_folder(plan(names), each)}{each}"
            for each in expand(within, **names)
        ]
        return found if any(isinstance(each, list | tuple) for each in names.values()) else found[0]

    return find


def source_context(wildcards):
    return plan(wildcards).source_context.name


def source_weighting(wildcards, unit_rows=False):
    return plan(wildcards).config.counts.weight(wildcards["source"], unit_rows).name


# `shared`, with the {context} and {weighting} that the config gives the job's {source}
of_source = partial(shared, context=source_context, weighting=source_weighting)
# The same with rows of unit length, whose weighting ends in `-unit`
of_unit_source = partial(of_source, weighting=partial(source_weighting, unit_rows=True))
# `shared`, for every {source} and {target}, in the order of the tuples in `plan(wildcards).pairs`
of_each_pair = partial(shared, source=setting("sources"), target=setting("target_names"))


def is_from_file(wildcards):
    return wildcards["target"] in plan(wildcards).config.vector_files


target_vectors = branch(
    is_from_file,
    then=shared("<results>/{run}vectors/{target}"),  # rule import_vectors
    otherwise=shared("<results>/{run}{seed}trained/{target}"),  # rules train_*
)
target_split = branch(
    is_from_file,
    then=shared("<results>/{run}{seed}splits/{target}.tsv"),  # rule split_imported
    otherwise=shared("<results>/{run}{seed}split.tsv"),  # rule split
)


def each_target(input_function, names=setting("target_names")):
    """Apply an input function to each of several targets."""
    return lambda wildcards: [
        input_function(dict(wildcards.items(), target=name)) for name in names(wildcards)
    ]


def corpus_files(wildcards):
    return INPUTS.corpora[plan(wildcards).config.corpus]


def vector_files(wildcards):
    return INPUTS.vector_files(plan(wildcards).config)


def user_files(paths):
    """Declare the user's files as inputs. The rule also needs `checksum(paths)` as a param.

    That param tracks their content, so a file that was only touched is marked `ancient`. A name
    with braces or angle brackets cannot be declared, and is tracked by the param alone.
    """
    return lambda wildcards: [
        ancient(path) if CHECKSUMS.is_unchanged(path) else path
        for path in paths(wildcards)
        if not re.search(r"\{.*\}|<.*>", path)
    ]


def checksum(paths):
    """Return the SHA-256 of the user's files. A built-in corpus is fixed, and needs none."""
    built_in = [files[0] for corpus, files in INPUTS.corpora.items() if known_corpus(corpus)]
    return lambda wildcards: CHECKSUMS.digest([p for p in paths(wildcards) if p not in built_in])


def recorded_files(wildcards):
    return corpus_files(wildcards) + vector_files(wildcards)


def files_of_target(wildcards):
    return INPUTS.vectors[vector_entry(wildcards)]


def training_context(wildcards):
    return training(wildcards).context.name


def has_curve(wildcards):
    return plan(wildcards).config.fit.curve(wildcards.source)


def replicate_vectors(wildcards):
    other = f"seeds/{plan(wildcards).replicate_seed}/"
    return shared("<results>/{seed}trained/{target}", seed=other)


def environments(wildcards):
    """Name the conda environments that a run's first study needs."""
    config, names = plan(wildcards).config, ["compute", "report"]
    if "glove" in config.models and plan(wildcards).trainings["glove"].backend == "glove-python":
        names.append("glove")
    if config.wordnet or known_corpus(config.corpus) == "nltk":
        names.append("nltk")
    return names


def levy_environments(wildcards):
    needs_glove = "glove" in PLAN.levy_targets and PLAN.trainings["glove"].backend == "glove-python"
    return ["compute", "report"] + ["glove"] * needs_glove
