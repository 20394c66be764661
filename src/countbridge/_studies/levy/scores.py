"""Score each setting on the benchmarks, and build the Levy study's score tables.

A setting is a method (PPMI, SVD, SGNS or GloVe) with a value for each hyperparameter, and each
method has a baseline setting. A measure is a (benchmark, metric) combination. A benchmark item is
covered if all its words are in the vocabulary.

All settings use the same bootstrap resamples of the items, so their differences are paired.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._evaluation.benchmarks import Benchmark
from countbridge._evaluation.scores import BenchmarkScore, resampled_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms
from countbridge._spaces.space import Space
from countbridge._stats.bootstrap import N_RESAMPLES, Interval, percentile_interval
from countbridge._studies.levy import published
from countbridge._studies.levy.published import MEASURES, PAPER_BENCHMARKS, Measure
from countbridge._studies.levy.setting import (
    HYPERPARAMETER_VALUES,
    METHODS,
    Setting,
    baseline,
    format_value,
)
from countbridge._training.model import TrainedModel, normalize, word_vectors
from countbridge._training.spec import Method

_COSMUL_EPSILON = 0.01  # as in hyperwords, the reference implementation of Levy et al.

MIN_ITEMS = 10  # benchmarks with fewer covered items are excluded from averages and tuning

# A point estimate followed by its bootstrap replicates. Elementwise arithmetic keeps them paired.
Estimate = NDArray[np.float64]

TableRow = tuple[object, ...]


def score_settings(
    model: TrainedModel | sparse.csr_array,
    settings: Sequence[Setting],
    words: Sequence[str],
    benchmarks: Iterable[Benchmark],
    threads: int = 1,
) -> dict[str, list[BenchmarkScore]]:
    """Score a trained model or PPMI matrix under each setting, keyed by setting name."""
    selected = [benchmark for benchmark in benchmarks if benchmark.name in PAPER_BENCHMARKS]
    scores = {}
    for setting in track(settings, "settings"):
        if isinstance(model, TrainedModel):
            space = Space(words, _scale_to_unit_ball(word_vectors(model, setting.postprocessing)))
        else:
            space = Space(words, _scale_to_unit_ball(normalize(model, setting.nrm)))
        # Cosine similarity normalises the rows, so use it only if the setting asks for row
        # normalisation. Otherwise use dot products.
        benchmark_scores = score_benchmarks(
            space, selected, threads, cosine=setting.nrm == "row", epsilon=_COSMUL_EPSILON
        )
        scores[setting.name] = [
            scored for scored in benchmark_scores if scored.benchmark in PAPER_BENCHMARKS
        ]
    return scores


def _scale_to_unit_ball(vectors: Any) -> Any:
    """Scale all rows by one factor so that the largest L2 norm is 1.

    3CosMul needs dot products in [-1, 1], and uniform scaling does not affect the other metrics.
    """
    return vectors * np.float32(1 / (row_norms(vectors).max() or 1))


def to_interval(estimate: Estimate) -> Interval:
    """Convert an estimate to its point value and 95% confidence interval."""
    return percentile_interval(estimate[0], estimate[1:])


def mean_estimate(estimates: Iterable[Estimate]) -> Estimate:
    """Return the elementwise mean of the estimates, or all NaN if there are none."""
    arrays = list(estimates)
    return np.asarray(np.mean(arrays, axis=0)) if arrays else np.full(1 + N_RESAMPLES, np.nan)


@dataclass(frozen=True, eq=False)
class CrossValidationResult:
    """The result of selecting a setting by two-fold cross-validation.

    `settings[k]` is scored on fold k, after being selected on the other fold. `estimate` is the
    mean of the two scores.
    """

    settings: tuple[Setting, Setting]
    estimate: Estimate


class StudyScores:
    """The benchmark scores of all settings, with bootstrap and cross-validation estimates.

    All settings share one vocabulary, so they cover the same items.
    """

    def __init__(self, scores: Mapping[Setting, Sequence[BenchmarkScore]], seed: int) -> None:
        self.scores = {
            setting: {(scored.benchmark, scored.metric): scored for scored in setting_scores}
            for setting, setting_scores in scores.items()
        }
        self._seed = seed
        first_setting_scores = next(iter(self.scores.values()))
        self._n_covered = {
            measure: scored.n_covered for measure, scored in first_setting_scores.items()
        }
        self.measures = [m for m in MEASURES if self._n_covered.get(m, 0) >= MIN_ITEMS]
        # An analogy benchmark has two metrics. Averages omit 3CosAdd, to count each benchmark once.
        self.averaged_measures = [measure for measure in self.measures if measure[1] != "cosadd"]
        self.folds = cache(self._split_folds)
        self._fold_score = cache(self._score_on_fold)

    def __contains__(self, setting: Setting) -> bool:
        return setting in self.scores

    def candidates(self, *methods: Method, win: int | None = None) -> list[Setting]:
        """Return the full-corpus settings of these methods, optionally for one window size.

        The settings are sorted by their number of changes from the baseline, so that the baseline
        wins ties in tuning.
        """
        # `part` is the fraction of the corpus that a setting uses.
        settings = (s for s in self.scores if s.method in methods and s.part == 1)
        return sorted((s for s in settings if win in (None, s.win)), key=lambda s: len(s.changes))

    def estimate(self, setting: Setting, measure: Measure) -> Estimate:
        """Return a setting's score on one benchmark and metric."""
        return self._estimate(self.scores[setting][measure], 0)

    def average(self, setting: Setting) -> Estimate:
        """Return a setting's mean score over the benchmarks."""
        return self.average_over_benchmarks(lambda measure: self.estimate(setting, measure))

    def average_over_benchmarks(self, get_estimate: Callable[[Measure], Estimate]) -> Estimate:
        """Return the mean of `get_estimate(measure)` over the benchmarks."""
        return mean_estimate(map(get_estimate, self.averaged_measures))

    def cross_validate(
        self, candidates: Sequence[Setting], measure: Measure, worst: bool = False
    ) -> CrossValidationResult:
        """Select the best (or worst) candidate by two-fold cross-validation, and score it.

        The bootstrap resamples the items within each fold, and does not repeat the selection.
        """

        def select_on(fold: int) -> Setting:
            scores = np.array([self._fold_score(setting, measure, fold) for setting in candidates])
            criterion = np.nan_to_num(-scores if worst else scores, nan=-np.inf)
            return candidates[int(criterion.argmax())]

        settings = select_on(1), select_on(0)
        estimates = (
            self._estimate(_subset(self.scores[setting][measure], self.folds(measure)[k]), 1 + k)
            for k, setting in enumerate(settings)
        )
        return CrossValidationResult(settings, mean_estimate(estimates))

    def _split_folds(self, measure: Measure) -> list[NDArray[np.int64]]:
        """Split the indices of a benchmark's covered items into two random halves."""
        rng = np.random.default_rng(self._seed_for(measure[0], 0))
        return [
            np.sort(half) for half in np.array_split(rng.permutation(self._n_covered[measure]), 2)
        ]

    def _score_on_fold(self, setting: Setting, measure: Measure, fold: int) -> float:
        return self.scores[setting][measure].score_on(self.folds(measure)[fold])

    def _estimate(self, scored: BenchmarkScore, stream: int) -> Estimate:
        """Return a score and its bootstrap replicates.

        Different values of `stream` give independent resamples. It is 0 for the whole benchmark,
        and 1 or 2 for a fold.
        """
        draws = resampled_scores(scored, N_RESAMPLES, self._seed_for(scored.benchmark, stream))
        return np.concatenate([[scored.score], draws])

    def _seed_for(self, benchmark: str, stream: int) -> int:
        """Return a seed that is the same for every setting, so that resamples are paired."""
        return zlib.crc32(f"{self._seed} {benchmark} {stream}".encode())


def compact_scores(
    scores_per_file: Iterable[Mapping[str, Sequence[BenchmarkScore]]],
) -> Iterator[tuple[str, list[BenchmarkScore]]]:
    """Yield each setting's name and scores, in a compact form.

    All settings share one copy of the item indices and gold ratings, and each analogy result is
    stored as a bool. This lets the scores of the full hyperparameter grid fit in memory.
    """
    first_by_measure: dict[Measure, BenchmarkScore] = {}

    def compact(scored: BenchmarkScore) -> BenchmarkScore:
        values = scored.values.astype(bool if scored.gold is None else float)
        first = first_by_measure.setdefault((scored.benchmark, scored.metric), scored)
        return replace(first, values=values)

    for file_scores in scores_per_file:
        for name, setting_scores in file_scores.items():
            yield name, [compact(scored) for scored in setting_scores]


def _subset(scored: BenchmarkScore, indices: NDArray[np.int64]) -> BenchmarkScore:
    gold = None if scored.gold is None else scored.gold[indices]
    return replace(scored, items=scored.items[indices], values=scored.values[indices], gold=gold)


def score_tables(results: StudyScores) -> dict[str, pd.DataFrame]:
    """Build all score tables, keyed by name."""
    builders = {
        "levy": _score_table,
        "levy_best": _best_table,
        "levy_effects": _effect_table,
        "levy_eig": _eig_table,
        "levy_corpus": _corpus_table,
    }
    return {name: build(results) for name, build in track(builders.items(), "tables")}


def _score_table(results: StudyScores) -> pd.DataFrame:
    """Build levy.tsv: the scores of every setting on the full corpus."""
    rows = [
        (
            setting.method,
            *_hyperparameter_cells(setting),
            *measure,
            scored.score,
            scored.n_covered,
            scored.total,
            *_interval_cells(results.estimate(setting, measure))[1:],
        )
        for setting, scores in results.scores.items()
        if setting.part == 1
        for measure, scored in scores.items()
    ]
    return build_table(
        rows,
        f"method {' '.join(HYPERPARAMETER_VALUES)} benchmark metric score covered total low high",
    )


def _best_table(results: StudyScores) -> pd.DataFrame:
    """Build levy_best.tsv: the cross-validated best setting for each method and window size.

    The baseline is scored on the same folds, so that the gain is a paired difference.
    """

    def rows() -> Iterator[TableRow]:
        for base in window_baselines(results):
            candidates = results.candidates(base.method, win=base.win)
            for measure in results.measures:
                base_score = results.cross_validate([base], measure).estimate
                best = results.cross_validate(candidates, measure)
                yield (
                    *(base.method, base.win, *measure, base_score[0]),
                    *_interval_cells(best.estimate),
                    *_interval_cells(best.estimate - base_score),
                    len(candidates),
                    *(replace(setting, win=Setting.win).description for setting in best.settings),
                    published.MAIN_SCORES[base.method, base.win][measure],
                )

    return build_table(
        list(rows()),
        "method win benchmark metric baseline score low high gain gain_low gain_high candidates "
        "setting_1 setting_2 published",
    )


def _effect_table(results: StudyScores) -> pd.DataFrame:
    """Build levy_effects.tsv: the change in score from varying one hyperparameter at a time."""

    def rows() -> Iterator[TableRow]:
        for setting in results.candidates(*METHODS):
            if len(setting.changes) != 1 or not results.averaged_measures:
                continue
            [(name, value)] = setting.changes.items()
            base = baseline(setting.method)
            labels = (setting.method, name, format_value(value), format_value(base.value(name)))
            change = results.average(setting) - results.average(base)
            yield (*labels, "average", "mixed", *_interval_cells(change))
            for measure in results.measures:
                change = results.estimate(setting, measure) - results.estimate(base, measure)
                yield (*labels, *measure, *_interval_cells(change))

    return build_table(
        list(rows()), "method hyperparameter value baseline benchmark metric change low high"
    )


def _eig_table(results: StudyScores) -> pd.DataFrame:
    """Build levy_eig.tsv: SVD's average score by window size and singular value exponent."""
    rows = [
        (win, eig, *_interval_cells(results.average(setting)), published_score)
        for (win, eig), published_score in published.EIG_SCORES.items()
        if (setting := replace(baseline("svd", win), eig=eig)) in results
        and results.averaged_measures
    ]
    return build_table(rows, "win eig score low high published")


def _corpus_table(results: StudyScores) -> pd.DataFrame:
    """Build levy_corpus.tsv: scores after training on part of the corpus and on all of it."""

    def rows() -> Iterator[TableRow]:
        for setting in (s for s in results.scores if s.part < 1):
            key = (setting.method, setting.win)
            for measure in results.measures:
                part_score = results.estimate(setting, measure)
                whole_score = results.estimate(replace(setting, part=1.0), measure)
                published_large = published.LARGE_CORPUS_SCORES.get(key, {}).get(measure, nan)
                yield (
                    *(*key, setting.part, *measure, part_score[0], whole_score[0]),
                    *_interval_cells(whole_score - part_score),
                    *(published.MAIN_SCORES[key][measure], published_large),
                )

    return build_table(
        list(rows()),
        "method win part benchmark metric part_score whole_score gain gain_low gain_high "
        "published published_large",
    )


def window_baselines(results: StudyScores) -> list[Setting]:
    """Return each method's baseline at each published window size, if that setting was run."""
    baselines = (baseline(method, win) for method, win in published.MAIN_SCORES)
    return [setting for setting in baselines if setting in results]


def _hyperparameter_cells(setting: Setting) -> list[str | None]:
    """Return each hyperparameter's value as text, or None if it does not apply."""
    applicable = setting.hyperparameters
    return [
        format_value(setting.value(name)) if name in applicable else None
        for name in HYPERPARAMETER_VALUES
    ]


def build_table(rows: list[TableRow], columns: str) -> pd.DataFrame:
    """Build a data frame from rows and space-separated column names."""
    return pd.DataFrame(rows, columns=columns.split())


def _interval_cells(estimate: Estimate) -> TableRow:
    return astuple(to_interval(estimate))
