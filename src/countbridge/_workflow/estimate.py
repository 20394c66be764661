"""A rough estimate of the time and disk that a run's jobs will take, before any has started.

The rates are for 100 dimensions. They are fitted to runs on ECCO-TCP, and those of steps that were
not run there to the default corpus. docs/explanation/performance.md has those runs.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

from countbridge._report.numbers import rough
from countbridge._text.files import known_corpus
from countbridge._training.spec import TrainSpec
from countbridge._workflow.inputs import Inputs
from countbridge._workflow.plan import Plan

Job = tuple[str, Mapping[str, str], Plan]  # the rule, the wildcards, and their plan

_TOKENS = {"quick": 0.5e6, "nltk": 8.3e6, "text8": 17e6, "wikitext103": 103e6}
_BYTES_PER_TOKEN = 5.7
_VERTICAL_BYTES_PER_TOKEN = 15  # a line with a tag and a lemma
_COMPRESSION = dict.fromkeys((".gz", ".bz2", ".xz", ".zst", ".zip"), 3)

_START_SECONDS = 1.2
_USUAL_PASSES = 16  # where tuning stops, on average
# Seconds for each million non-zeros
_SGD_PASS = 0.03
_TUNING = 0.6  # on 16 columns
_COUNTING = 0.3
_READING = {"merge_counts": 0.3, "weigh": 0.07, "save_map": 0.05, "levy_map": 0.5}
_SOLVING = {
    "fit_exact": 0.8,
    "fit_unit": 0.8,
    "errors": 0.2,
    "score_predicted": 0.13,
    "levy_score": 0.3,
    "beyond_pair": 8,
    "beyond_shared": 5,
}
# Seconds of an epoch: for each million tokens in word2vec, and otherwise each million non-zeros
_TRAINING = {
    ("sgns", "native"): 0.41,
    ("sgns", "gensim"): 5.5,
    ("cbow", "native"): 0.32,
    ("cbow", "gensim"): 1.6,
    ("glove", "native"): 0.06,
    ("glove", "glove-python"): 1.4,
    ("svd", "native"): 0.25,
}
_TRAINERS = ("train_word2vec", "train_native_word2vec", "train_glove", "train_svd", "glove_python")


@dataclass(frozen=True)
class Size:
    """What costs grow with, in millions."""

    tokens: float
    words: float
    nonzeros: float  # pairs of words that occur together


def size_of(tokens: float, plan: Plan) -> Size:
    """By power laws, from the number of tokens in the whole corpus."""
    config = plan.config
    millions = tokens * config.corpus_share / 1e6
    words = 0.029 * (millions / config.min_count) ** 0.53
    return Size(millions, words, 2.05 * millions**0.775 * (config.window / 5) ** 0.7)


def announcement(jobs: Iterable[Job], inputs: Inputs, cores: int | None) -> str:
    """The line with which a run begins. On a cluster, `cores` is None."""

    @cache
    def tokens(corpus: tuple[str, ...], is_vertical: bool) -> float:
        found = inputs.corpora[corpus]
        factors = (_COMPRESSION.get(PurePath(file).suffix.lower(), 1) for file in found.files)
        size = sum(size * factor for size, factor in zip(found.sizes, factors, strict=False))
        per_token = _VERTICAL_BYTES_PER_TOKEN if is_vertical else _BYTES_PER_TOKEN
        return _TOKENS.get(known_corpus(corpus) or "", size / per_token)

    seconds = disk = 0.0
    for rule, wildcards, plan in jobs:
        size = size_of(tokens(plan.config.corpus, plan.config.text.format == "vertical"), plan)
        seconds += job_seconds(rule, wildcards, plan, size)
        disk += job_megabytes(rule, wildcards, plan, size)
    time = f"{_duration(seconds)} of one core's time"
    if cores:
        time = f"{_duration(seconds / cores)} on {cores} core{'s' * (cores > 1)}"
    space = f"{rough(disk / 1000)} GB" if disk >= 1000 else f"{rough(max(disk, 1))} MB"
    return f"countbridge: as a rough estimate, this run takes {time}, and {space} of disk"


def job_seconds(rule: str, wildcards: Mapping[str, str], plan: Plan, size: Size) -> float:
    """On one core."""
    config, columns = plan.config, plan.config.dimensions / 100
    if rule in _TRAINERS:
        work = _training_seconds(plan.trainings[wildcards["name"]], size)
    elif rule in ("count", "count_shard"):
        work = _COUNTING * size.nonzeros / config.counts.shards
    elif rule == "tune":
        tuned = min(config.fit.tuning_columns, config.dimensions)
        work = _TUNING * size.nonzeros * (1 + tuned / 16) / 2
    elif rule in ("fit_sgd", "fit_shard"):
        passes = max(min(_USUAL_PASSES, max(config.fit.passes)), *_curve(wildcards, plan), 1)
        work = _SGD_PASS * size.nonzeros * passes * columns / config.fit.shards
    else:
        work = size.nonzeros * (_READING.get(rule, 0) + _SOLVING.get(rule, 0) * columns)
    return _START_SECONDS + work


def job_megabytes(rule: str, wildcards: Mapping[str, str], plan: Plan, size: Size) -> float:
    """What stays on the disk."""
    matrix = 4 * size.words * plan.config.dimensions
    if rule in ("fit_sgd", "join_shards"):
        return matrix * max(len(_curve(wildcards, plan)), 1)
    if rule in _TRAINERS:
        return 2 * matrix
    return {
        "tokenize": 4.2 * size.tokens / plan.config.corpus_share,
        "sample_corpus": 4.2 * size.tokens,
        "count": 12 * size.nonzeros,
        "merge_counts": 12 * size.nonzeros,
        "weigh": 7 * size.nonzeros,
        "fit_exact": matrix,
        "fit_unit": matrix,
        "save_map": matrix + 6 * size.nonzeros,
    }.get(rule, 0)


def _training_seconds(spec: TrainSpec, size: Size) -> float:
    amount = size.tokens if spec.model in ("sgns", "cbow") else size.nonzeros
    rate = _TRAINING[spec.model, spec.backend] * (1 + spec.dim / 100) / 2
    return rate * amount * spec.context.fraction * max(spec.epochs, 1)


def _curve(wildcards: Mapping[str, str], plan: Plan) -> list[int]:
    return plan.config.fit.curve(wildcards["source"], wildcards["variant"])


def _duration(seconds: float) -> str:
    if seconds < 90:
        return "a minute"
    is_long = seconds > 2 * 3600
    return f"{rough(seconds / 3600)} hours" if is_long else f"{round(seconds / 60)} minutes"
