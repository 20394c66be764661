"""Input functions, which compute a job's input paths from its wildcards.

common.smk explains the wildcards. An imported target is an embedding from the user's own file.
"""

from functools import partial


def shared(path, **values):
    """Return an input function for a file that several sweep runs or seeds may share.

    In `path`, `{run}` expands to one nested folder per swept setting, and `{seed}` to the seed's
    folder. A folder is dropped if, according to stages.py, the file does not depend on that setting
    or on the seed. For example, all values of `window` use the same vocabulary, and all seeds use
    the same counts unless frequent words are subsampled. For the first seed without a sweep, both
    placeholders are empty.

    Keyword arguments fill in other placeholders, as in `expand`, and may be functions of the
    wildcards. If any value is a list, the input function returns a list of paths.
    """
    pattern = re.sub(r"^<results>/(\{run\})?(\{seed\})?", "", path)

    def resolve(wildcards):
        fields = dict(wildcards.items()) | values
        fields |= {name: value(fields) for name, value in values.items() if callable(value)}
        paths = [
            f"<results>/{shared_folder(get_plan(fields), relative)}{relative}"
            for relative in expand(pattern, **fields)
        ]
        return paths if any(isinstance(v, list | tuple) for v in fields.values()) else paths[0]

    return resolve


def source_context(wildcards):
    return get_plan(wildcards).source_context.name


def source_weighting(wildcards, unit_rows=False):
    return get_plan(wildcards).config.counts.weight(wildcards["source"], unit_rows).name


# Like `shared`, with {context} and {weighting} filled in from the config for the job's {source}.
source_path = partial(shared, context=source_context, weighting=source_weighting)
# Like `source_path`, for the matrix with L2-normalised rows, whose {weighting} ends in `-unit`.
unit_source_path = partial(source_path, weighting=partial(source_weighting, unit_rows=True))
# Like `shared`, with one path per ({source}, {target}) pair, in the order of `Plan.pairs`.
pair_paths = partial(shared, source=setting("sources"), target=setting("target_names"))


def is_imported_target(wildcards):
    return wildcards["target"] in get_plan(wildcards).config.vector_files


target_vectors = branch(
    is_imported_target,
    then=shared("<results>/{run}vectors/{target}"),  # rule import_vectors
    otherwise=shared("<results>/{run}{seed}trained/{target}"),  # rules train_*
)
target_split = branch(
    is_imported_target,
    then=shared("<results>/{run}{seed}splits/{target}.tsv"),  # rule split_imported
    otherwise=shared("<results>/{run}{seed}split.tsv"),  # rule split
)


def for_each_target(input_function, names=setting("target_names")):
    """Return an input function that applies `input_function` to each target in `names`."""
    return lambda wildcards: [
        input_function(dict(wildcards.items(), target=name)) for name in names(wildcards)
    ]


def corpus_files(wildcards):
    return INPUTS.corpora[get_plan(wildcards).config.corpus]


def vector_files(wildcards):
    return INPUTS.vector_files(get_plan(wildcards).config)


def user_files(get_paths):
    """Return an input function for the user's files, which `get_paths(wildcards)` lists.

    A rule that uses this must also have `checksum(get_paths)` as a param, so that it reruns when a
    file's content changes. Files with unchanged content are marked `ancient`, so that a newer mtime
    alone triggers no rerun.

    A path that contains `{...}` or `<...>` is left out, because Snakemake would read that part as a
    placeholder. The checksum param still tracks the file.
    """
    return lambda wildcards: [
        ancient(path) if CHECKSUMS.is_unchanged(path) else path
        for path in get_paths(wildcards)
        if not re.search(r"\{.*\}|<.*>", path)
    ]


def checksum(get_paths):
    """Return a params function that gives one SHA-256 for the files that `get_paths` lists.

    The files of built-in corpora are left out of the checksum.
    """
    built_in = [files[0] for corpus, files in INPUTS.corpora.items() if builtin_corpus_name(corpus)]
    return lambda wildcards: CHECKSUMS.digest(
        [p for p in get_paths(wildcards) if p not in built_in]
    )


def provenance_files(wildcards):
    """List the input files that the provenance record identifies by checksum."""
    return corpus_files(wildcards) + vector_files(wildcards)


def imported_target_files(wildcards):
    return INPUTS.vectors[imported_target_path(wildcards)]


def training_context(wildcards):
    return get_train_spec(wildcards).context.name


def has_curve(wildcards):
    """Return whether SGD records a learning curve for the job's source. It does only for `log`."""
    return bool(get_plan(wildcards).config.fit.curve_checkpoints(wildcards.source))


def retrained_target_vectors(wildcards):
    """Return an input function for the job's target embedding, retrained with a different seed."""
    seed_folder = f"seeds/{get_plan(wildcards).replicate_seed}/"
    return shared("<results>/{seed}trained/{target}", seed=seed_folder)


def environment_names(wildcards):
    """List the conda environments that the Bollegala study needs in this run."""
    plan = get_plan(wildcards)
    config, names = plan.config, ["compute", "report"]
    if "glove" in config.models and plan.train_specs["glove"].backend == "glove-python":
        names.append("glove")
    if config.wordnet or builtin_corpus_name(config.corpus) == "nltk":
        names.append("nltk")
    return names


def levy_environment_names(wildcards):
    needs_glove = (
        "glove" in PLAN.levy_targets and PLAN.train_specs["glove"].backend == "glove-python"
    )
    return ["compute", "report"] + ["glove"] * needs_glove
