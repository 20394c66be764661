"""A rough model of each job's time and disk.

The rates are for 100 dimensions. They are fitted to scale.py's run on 400 million tokens, and those
of steps that it does not run to smaller corpora. docs/explanation/performance.md has that run.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from countbridge._training.spec import TrainSpec
from countbridge._workflow.plan import Plan

_START_SECONDS = 1.2
_USUAL_PASSES = 16  # where tuning stops, on average
# Seconds for each million non-zeros
_SGD_PASS = 0.035
_TUNING = 0.7  # on 16 columns
_COUNTING = 0.14
_READING = {"merge_counts": 0.3, "weigh": 0.07, "save_map": 0.05, "levy_map": 0.5}
_SOLVING = {
    "fit_exact": 1.2,
    "fit_unit": 0.37,
    "errors": 0.08,
    "score_predicted": 0.07,
    "levy_score": 0.3,
    "beyond_pair": 8,
    "beyond_shared": 5,
}
# Seconds of an epoch: for each million tokens in word2vec, and otherwise each million non-zeros
_TRAINING = {
    ("sgns", "native"): 0.21,
    ("sgns", "gensim"): 5.5,
    ("cbow", "native"): 0.16,
    ("cbow", "gensim"): 1.6,
    ("glove", "native"): 0.04,
    ("glove", "glove-python"): 1.4,
    ("svd", "native"): 0.25,
}
_TRAINERS = ("train_sgns", "train_cbow", "train_glove", "train_svd")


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
    words = 0.0435 * (millions / config.min_count) ** 0.5
    return Size(millions, words, 2.2 * millions**0.775 * (config.window / 5) ** 0.7)


def job_seconds(rule: str, wildcards: Mapping[str, str], plan: Plan, size: Size) -> float:
    """Estimate a job's single-core run time."""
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


def job_megabytes(rule: str, plan: Plan, size: Size) -> float:
    """Estimate what a job leaves on the disk."""
    matrix = 4 * size.words * plan.config.dimensions
    if rule in ("fit_sgd", "join_shards", "fit_exact", "fit_unit"):
        return matrix
    if rule in _TRAINERS:
        return 2 * matrix
    return {
        "tokenize": 4.2 * size.tokens / plan.config.corpus_share,
        "sample_corpus": 4.2 * size.tokens,
        "count": 10 * size.nonzeros,  # a context shares its indices with the other
        "merge_counts": 10 * size.nonzeros,
        "weigh": 5 * size.nonzeros,
        "save_map": matrix / 12 + 0.4 * size.nonzeros,
    }.get(rule, 0)


def _training_seconds(spec: TrainSpec, size: Size) -> float:
    amount = size.tokens if spec.model in ("sgns", "cbow") else size.nonzeros
    rate = _TRAINING[spec.model, spec.backend] * (1 + spec.dim / 100) / 2
    return rate * amount * spec.context.fraction * max(spec.epochs, 1)


def _curve(wildcards: Mapping[str, str], plan: Plan) -> list[int]:
    return plan.config.fit.curve(wildcards["source"], wildcards["variant"])
