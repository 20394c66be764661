"""Input functions: from the wildcards of a job to the paths and settings that it needs."""


def corpus_of(wildcards):
    return INPUTS.corpora[plan(wildcards).config.corpus]


def benchmarks_of(wildcards):
    return INPUTS.benchmarks[plan(wildcards).config.benchmarks]


def given_vectors(*configs):
    return [INPUTS.vectors[entry] for each in configs for entry in each.vector_files.values()]


def vector_files(wildcards):
    return [file for each in given_vectors(plan(wildcards).config) for file in each.files]


def files_for_vocabulary(wildcards):
    """The files of vectors of every run that has this vocabulary."""
    own = plan(wildcards)
    sharing = [each.config for each in SWEPT_PLANS if each.vocab == own.vocab]
    return list(dict.fromkeys(each.path for each in given_vectors(own.config, *sharing)))


def given_target(wildcards):
    return INPUTS.vectors[plan(wildcards).config.vector_files[wildcards.target]]


def accepted_tokens(wildcards):
    return f"{plan(wildcards).words_folder}/tokens"


def word_senses(wildcards):
    own = plan(wildcards)
    return f"{own.words_folder}/wordnet.tsv" if own.config.wordnet else []


def pair_file(file):
    """An input function for this file or folder of the job's pair."""
    return lambda wildcards: plan(wildcards).pair(wildcards.source, wildcards.target, file)


def each_pair(file):
    """An input function for this file or folder of every pair."""
    return lambda wildcards: plan(wildcards).each_pair(file)


def if_exact(fits):
    """This input function, unless the exact solver is switched off."""
    return lambda wildcards: fits(wildcards) if plan(wildcards).config.fit.exact else []


def source_matrix(wildcards):
    return plan(wildcards).source(wildcards.source)


def unit_matrix(wildcards):
    return plan(wildcards).source(wildcards.source, unit_rows=True)


def target_vectors(wildcards):
    return plan(wildcards).target(wildcards.target)


def each_target(wildcards):
    return list(map(plan(wildcards).target, plan(wildcards).config.target_names))


def target_split(wildcards):
    return plan(wildcards).split(wildcards.target)


def context_of(wildcards):
    return plan(wildcards).contexts[wildcards.context]


def runs_training(backend, *models):
    """A pattern for `run` that looks ahead to the space's name, since the two decide its backend."""
    spaces = [
        re.escape(each.trained(name).removeprefix(f"{OUT}/")).replace(
            "trained/", f"{ANY_SEED}trained/"
        )
        for each in (PLAN, *SWEPT_PLANS)
        for name, spec in each.trainings.items()
        if spec.backend == backend and spec.model in models and (each is PLAN or name in models)
    ]
    return f"(?=(?:{'|'.join(dict.fromkeys(spaces)) or '(?!)'})$){ANY_RUN}"


def training_spec(wildcards):
    return plan(wildcards).trainings[wildcards.name]


def threads_up_to(most):
    """A step asks for no more of `threads` than it can keep busy."""
    return min(CONFIG.threads, most)


def sgd_threads(columns):
    """SGD is cheapest with 48 columns to a thread. It fills a node with its jobs side by side."""
    return threads_up_to(-int(-columns // 48))


def racing_threads(wildcards):
    """gensim and glove-python are reproducible on one thread only. --cores caps this."""
    return 1 if training_spec(wildcards).reproducible else max(CONFIG.threads, 8)


def training_counts(wildcards):
    return plan(wildcards).counts(training_spec(wildcards).context)


def training_ppmi(wildcards):
    spec = training_spec(wildcards)
    return plan(wildcards).explicit(spec.context, spec.weight)


def published_settings(wildcards):
    return plan(wildcards).published(wildcards.source, wildcards.target)


def curve_passes(wildcards):
    return plan(wildcards).config.fit.curve(wildcards.source, wildcards.variant)


def levy_model(wildcards):
    return plan(wildcards).levy_model(wildcards.model)


def replicate_vectors(wildcards):
    return PLAN.with_seed(plan(wildcards).replicate_seed).trained(wildcards.target)


def beyond_outcomes(wildcards):
    folder = f"{plan(wildcards).folder}/beyond"
    return [
        *(f"{folder}/pairs/{source}/{target}.tsv" for source, target in PLAN.pairs),
        *(f"{folder}/shared/{source}.tsv" for source in CONFIG.sources),
        *(f"{folder}/twins/{model}.tsv" for model in CONFIG.models),
    ]


def tables_of_all_seeds(*names):
    def tables(wildcards):
        own = plan(wildcards)
        return [own.with_seed(seed).table(name) for name in names for seed in own.config.all_seeds]

    return tables


def environment_records(run, targets, nltk=False):
    """The records of the environments that a run's study with these targets needs."""
    names = ["compute", "report"]
    if "glove" in targets and run.trainings["glove"].backend == "glove-python":
        names.append("glove")
    if nltk:
        names.append("nltk")
    return [f"{OUT}/environments/{name}.json" for name in names]


def first_study_environments(run):
    needs_nltk = run.config.wordnet or known_corpus(run.config.corpus) == "nltk"
    return environment_records(run, run.config.models, needs_nltk)


def first_study(run):
    """All that users get from one run."""
    return [
        METHODS_FILE,
        *run.each_pair("map"),
        *final_tables("rmse", "hyperparameters", "benchmarks", "claims", of=f"{run.run_folder}/"),
        f"{run.run_folder}/provenance.json",
        f"{run.run_folder}/report.html",
    ]


def report_setup(wildcards):
    own = plan(wildcards)
    corpus = known_corpus(own.config.corpus)
    return Setup(corpus, own.config.dimensions, own.config.window, own.config.group_figures)


def swept_run(run):
    """Where the tables of a sweep find one run's results."""
    errors = {
        (seed, *pair): run.with_seed(seed).pair(*pair, "errors.tsv")
        for seed in run.config.all_seeds
        for pair in run.pairs
    }
    shown = {choice.key: choice.shown for choice in run.run}
    values = {key: shown[key] for key in SWEEP.keys}
    return SweptRun(run_name(run.run), values, f"{run.run_folder}/tables", errors)
