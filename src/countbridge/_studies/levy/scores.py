"""Scores the settings, and makes the study's tables of scores.

The scores are estimates whose bootstrap draws are paired item by item.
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
from countbridge._evaluation.scores import Scored, resampled_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms
from countbridge._spaces.space import Space
from countbridge._stats.bootstrap import DRAWS, Interval, interval_from
from countbridge._studies.levy import published
from countbridge._studies.levy.published import MEASURES, SLIDES_BENCHMARKS, Measure
from countbridge._studies.levy.setting import METHODS, VALUES, Setting, baseline, value_text
from countbridge._training.model import TrainedModel, normalize, word_vectors
from countbridge._training.spec import Method

_COSMUL_EPSILON = 0.01  # as in hyperwords, the program of Levy et al.

MIN_ITEMS = 10  # a benchmark with fewer covered items takes no part in averages or choices

Estimate = NDArray[np.float64]  # the value, and then its draws; arithmetic keeps them paired

TableRow = tuple[object, ...]


def score_settings(
    model: TrainedModel | sparse.csr_array,
    settings: Sequence[Setting],
    words: Sequence[str],
    benchmarks: Iterable[Benchmark],
    threads: int = 1,
) -> dict[str, list[Scored]]:
    """Scores on the slides' benchmarks, by setting. `model` may be a PPMI matrix."""
    wanted = [each for each in benchmarks if each.name in SLIDES_BENCHMARKS]
    scores = {}
    for setting in track(settings, "settings"):
        if isinstance(model, TrainedModel):
            space = Space(words, _within_unit_ball(word_vectors(model, setting.view)))
        else:
            space = Space(words, _within_unit_ball(normalize(model, setting.nrm)))
        # A cosine would normalise the rows, whatever nrm says.
        results = score_benchmarks(
            space, wanted, threads, cosine=setting.nrm == "row", epsilon=_COSMUL_EPSILON
        )
        scores[setting.name] = [each for each in results if each.benchmark in SLIDES_BENCHMARKS]
    return scores


def _within_unit_ball(vectors: Any) -> Any:
    """CosMul needs products from -1 to 1. One factor for all rows changes no other score."""
    return vectors * np.float32(1 / (row_norms(vectors).max() or 1))


def interval(estimate: Estimate) -> Interval:
    """An estimate's value and 95% interval."""
    return interval_from(estimate[0], estimate[1:])


def mean(estimates: Iterable[Estimate]) -> Estimate:
    """The mean, draw by draw, so that it stays paired. NaN if there are no estimates."""
    listed = list(estimates)
    return np.asarray(np.mean(listed, axis=0)) if listed else np.full(1 + DRAWS, np.nan)


@dataclass(frozen=True, eq=False)
class Choice:
    """`settings[k]` was chosen without fold k. `estimate` is their mean score, each on its fold."""

    settings: tuple[Setting, Setting]
    estimate: Estimate


class ScoreBook:
    """Every setting has the same vocabulary, and so covers the same items."""

    def __init__(self, scores: Mapping[Setting, Sequence[Scored]], seed: int) -> None:
        self.scores = {
            setting: {(each.benchmark, each.metric): each for each in results}
            for setting, results in scores.items()
        }
        self._seed = seed
        first = next(iter(self.scores.values()))
        self._covered = {measure: scored.covered for measure, scored in first.items()}
        self.measures = [each for each in MEASURES if self._covered.get(each, 0) >= MIN_ITEMS]
        # One for each benchmark, so that analogies do not count twice.
        self.averaged = [measure for measure in self.measures if measure[1] != "cosadd"]
        self.folds = cache(self._folds)
        self._fold_score = cache(self._score_on_fold)

    def __contains__(self, setting: Setting) -> bool:
        return setting in self.scores

    def candidates(self, *methods: Method, win: int | None = None) -> list[Setting]:
        """Settings on the whole corpus, nearest the baseline first, which therefore wins ties."""
        found = (s for s in self.scores if s.method in methods and s.part == 1)
        return sorted((s for s in found if win in (None, s.win)), key=lambda s: len(s.changes))

    def estimate(self, setting: Setting, measure: Measure) -> Estimate:
        """One setting's score on one benchmark."""
        return self._estimate(self.scores[setting][measure], 0)

    def average(self, setting: Setting) -> Estimate:
        """One setting's mean score over the benchmarks."""
        return self.over_benchmarks(lambda measure: self.estimate(setting, measure))

    def over_benchmarks(self, estimate: Callable[[Measure], Estimate]) -> Estimate:
        """The mean of anything that is estimated for each benchmark."""
        return mean(map(estimate, self.averaged))

    def cross_validate(
        self, candidates: Sequence[Setting], measure: Measure, worst: bool = False
    ) -> Choice:
        """Two-fold. The draws resample each fold's items and keep the choices as they are."""

        def chosen_on(fold: int) -> Setting:
            scores = np.array([self._fold_score(each, measure, fold) for each in candidates])
            merits = np.nan_to_num(-scores if worst else scores, nan=-np.inf)
            return candidates[int(merits.argmax())]

        settings = chosen_on(1), chosen_on(0)
        estimates = (
            self._estimate(_subset(self.scores[setting][measure], self.folds(measure)[k]), 1 + k)
            for k, setting in enumerate(settings)
        )
        return Choice(settings, mean(estimates))

    def _folds(self, measure: Measure) -> list[NDArray[np.int64]]:
        rng = np.random.default_rng(self._seed_for(measure[0], 0))
        return [
            np.sort(half) for half in np.array_split(rng.permutation(self._covered[measure]), 2)
        ]

    def _score_on_fold(self, setting: Setting, measure: Measure, fold: int) -> float:
        return self.scores[setting][measure].on(self.folds(measure)[fold])

    def _estimate(self, scored: Scored, stream: int) -> Estimate:
        draws = resampled_scores(scored, DRAWS, self._seed_for(scored.benchmark, stream))
        return np.concatenate([[scored.score], draws])

    def _seed_for(self, benchmark: str, stream: int) -> int:
        return zlib.crc32(f"{self._seed} {benchmark} {stream}".encode())


def compacted(
    stored: Iterable[Mapping[str, Sequence[Scored]]],
) -> Iterator[tuple[str, list[Scored]]]:
    """The full grid's thousands of settings share their items, and an analogy takes one byte."""
    first: dict[Measure, Scored] = {}

    def compact(scored: Scored) -> Scored:
        values = scored.values.astype(bool if scored.gold is None else float)
        return replace(first.setdefault((scored.benchmark, scored.metric), scored), values=values)

    for scores in stored:
        for name, results in scores.items():
            yield name, [compact(scored) for scored in results]


def _subset(scored: Scored, rows: NDArray[np.int64]) -> Scored:
    gold = None if scored.gold is None else scored.gold[rows]
    return replace(scored, items=scored.items[rows], values=scored.values[rows], gold=gold)


def score_tables(book: ScoreBook) -> dict[str, pd.DataFrame]:
    """Every table of scores, by name."""
    makers = {
        "levy": _score_table,
        "levy_best": _best_table,
        "levy_effects": _effect_table,
        "levy_eig": _eig_table,
        "levy_corpus": _corpus_table,
    }
    return {name: make(book) for name, make in track(makers.items(), "tables")}


def _score_table(book: ScoreBook) -> pd.DataFrame:
    """Every setting on the whole corpus."""
    rows = [
        (
            setting.method,
            *_value_cells(setting),
            *measure,
            scored.score,
            scored.covered,
            scored.total,
            *_cells(book.estimate(setting, measure))[1:],
        )
        for setting, scores in book.scores.items()
        if setting.part == 1
        for measure, scored in scores.items()
    ]
    return frame(rows, f"method {' '.join(VALUES)} benchmark metric score covered total low high")


def _best_table(book: ScoreBook) -> pd.DataFrame:
    """The main table. The baseline is scored on the same folds, so that the gain is paired."""

    def rows() -> Iterator[TableRow]:
        for base in window_baselines(book):
            candidates = book.candidates(base.method, win=base.win)
            for measure in book.measures:
                plain = book.cross_validate([base], measure).estimate
                best = book.cross_validate(candidates, measure)
                yield (
                    *(base.method, base.win, *measure, plain[0]),
                    *_cells(best.estimate),
                    *_cells(best.estimate - plain),
                    len(candidates),
                    *(replace(setting, win=Setting.win).description for setting in best.settings),
                    published.MAIN[base.method, base.win][measure],
                )

    return frame(
        list(rows()),
        "method win benchmark metric baseline score low high gain gain_low gain_high candidates "
        "setting_1 setting_2 published",
    )


def _effect_table(book: ScoreBook) -> pd.DataFrame:
    """Each hyperparameter varied alone: its change from the baseline, by benchmark and overall."""

    def rows() -> Iterator[TableRow]:
        for setting in book.candidates(*METHODS):
            if len(setting.changes) != 1 or not book.averaged:
                continue
            [(name, value)] = setting.changes.items()
            base = baseline(setting.method)
            labels = (setting.method, name, value_text(value), value_text(base.value(name)))
            yield (*labels, "average", "mixed", *_cells(book.average(setting) - book.average(base)))
            for measure in book.measures:
                change = book.estimate(setting, measure) - book.estimate(base, measure)
                yield (*labels, *measure, *_cells(change))

    return frame(
        list(rows()), "method hyperparameter value baseline benchmark metric change low high"
    )


def _eig_table(book: ScoreBook) -> pd.DataFrame:
    rows = [
        (win, eig, *_cells(book.average(setting)), value)
        for (win, eig), value in published.EIG.items()
        if (setting := replace(baseline("svd", win), eig=eig)) in book and book.averaged
    ]
    return frame(rows, "win eig score low high published")


def _corpus_table(book: ScoreBook) -> pd.DataFrame:
    """A part of the corpus against the whole, beside the slides' usual and large corpus."""

    def rows() -> Iterator[TableRow]:
        for setting in (each for each in book.scores if each.part < 1):
            key = (setting.method, setting.win)
            for measure in book.measures:
                part = book.estimate(setting, measure)
                whole = book.estimate(replace(setting, part=1.0), measure)
                large = published.LARGE_CORPUS.get(key, {}).get(measure, nan)
                yield (
                    *(*key, setting.part, *measure, part[0], whole[0]),
                    *_cells(whole - part),
                    *(published.MAIN[key][measure], large),
                )

    return frame(
        list(rows()),
        "method win part benchmark metric part_score whole_score gain gain_low gain_high "
        "published published_large",
    )


def window_baselines(book: ScoreBook) -> list[Setting]:
    """The rows of the slides' main table that were run."""
    baselines = (baseline(method, win) for method, win in published.MAIN)
    return [each for each in baselines if each in book]


def _value_cells(setting: Setting) -> list[str | None]:
    """None where a hyperparameter does not apply."""
    applying = setting.hyperparameters
    return [value_text(setting.value(name)) if name in applying else None for name in VALUES]


def frame(rows: list[TableRow], columns: str) -> pd.DataFrame:
    """A table whose `columns` are names with spaces between them."""
    return pd.DataFrame(rows, columns=columns.split())


def _cells(estimate: Estimate) -> TableRow:
    return astuple(interval(estimate))
