"""A rough model of each job's run time and disk usage.

The rates are for 100 dimensions. They are fitted to a run of scale.py on 400 million tokens, which
docs/explanation/performance.md reports. Rules that scale.py does not run are fitted to smaller
corpora.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from countbridge._training.spec import TrainSpec
from countbridge._workflow.plan import Plan

_STARTUP_SECONDS = 1.2
_TYPICAL_PASSES = 16  # the average number that tuning chooses
# Rates, in seconds per million non-zeros.
_SGD_PASS_RATE = 0.035
_TUNING_RATE = 0.7  # on 16 columns
_COUNTING_RATE = 0.14
_FIXED_RATES = {"merge_counts": 0.3, "weigh": 0.07, "save_map": 0.05, "levy_map": 0.5}
_RATES_PER_100_DIMENSIONS = {
    "fit_exact": 1.2,
    "fit_unit": 0.37,
    "errors": 0.08,
    "score_predicted": 0.07,
    "levy_score": 0.3,
    "beyond_pair": 8,
    "beyond_shared": 5,
}
# Seconds per epoch, per million tokens for word2vec and per million non-zeros for other models.
_TRAINING_RATES = {
    ("sgns", "native"): 0.21,
    ("sgns", "gensim"): 5.5,
    ("cbow", "native"): 0.16,
    ("cbow", "gensim"): 1.6,
    ("glove", "native"): 0.04,
    ("glove", "glove-python"): 1.4,
    ("svd", "native"): 0.25,
}
_TRAINING_RULES = ("train_sgns", "train_cbow", "train_glove", "train_svd")


@dataclass(frozen=True)
class Size:
    """The corpus statistics that determine costs, in millions."""

    tokens: float
    words: float
    nonzeros: float  # distinct co-occurring word pairs


def estimate_size(tokens: float, plan: Plan) -> Size:
    """Estimate the vocabulary size and non-zero count from the number of tokens, by power laws."""
    config = plan.config
    millions = tokens * config.corpus_share / 1e6
    words = 0.0435 * (millions / config.min_count) ** 0.5
    return Size(millions, words, 2.2 * millions**0.775 * (config.window / 5) ** 0.7)


def job_seconds(rule: str, wildcards: Mapping[str, str], plan: Plan, size: Size) -> float:
    """Estimate a job's single-core run time, in seconds."""
    config, dimension_scale = plan.config, plan.config.dimensions / 100
    if rule in _TRAINING_RULES:
        work = _training_seconds(plan.train_specs[wildcards["name"]], size)
    elif rule in ("count", "count_shard"):
        work = _COUNTING_RATE * size.nonzeros / config.counts.shards
    elif rule == "tune":
        tuned_columns = min(config.fit.tuning_columns, config.dimensions)
        work = _TUNING_RATE * size.nonzeros * (1 + tuned_columns / 16) / 2
    elif rule in ("fit_sgd", "fit_shard"):
        passes = max(
            min(_TYPICAL_PASSES, max(config.fit.passes)), *_curve_passes(wildcards, plan), 1
        )
        work = _SGD_PASS_RATE * size.nonzeros * passes * dimension_scale / config.fit.shards
    else:
        work = size.nonzeros * (
            _FIXED_RATES.get(rule, 0) + _RATES_PER_100_DIMENSIONS.get(rule, 0) * dimension_scale
        )
    return _STARTUP_SECONDS + work


def job_megabytes(rule: str, plan: Plan, size: Size) -> float:
    """Estimate the size of a job's output on disk, in megabytes."""
    matrix = 4 * size.words * plan.config.dimensions
    if rule in ("fit_sgd", "join_shards", "fit_exact", "fit_unit"):
        return matrix
    if rule in _TRAINING_RULES:
        return 2 * matrix
    return {
        "tokenize": 4.2 * size.tokens / plan.config.corpus_share,
        "sample_corpus": 4.2 * size.tokens,
        "count": 10 * size.nonzeros,  # count matrices share their index arrays
        "merge_counts": 10 * size.nonzeros,
        "weigh": 5 * size.nonzeros,
        "save_map": matrix / 12 + 0.4 * size.nonzeros,
    }.get(rule, 0)


def _training_seconds(spec: TrainSpec, size: Size) -> float:
    amount = size.tokens if spec.model in ("sgns", "cbow") else size.nonzeros
    rate = _TRAINING_RATES[spec.model, spec.backend] * (1 + spec.dim / 100) / 2
    return rate * amount * spec.context.fraction * max(spec.epochs, 1)


def _curve_passes(wildcards: Mapping[str, str], plan: Plan) -> list[int]:
    return plan.config.fit.curve_checkpoints(wildcards["source"], wildcards["variant"])
