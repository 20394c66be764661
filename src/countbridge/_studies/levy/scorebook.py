"""The scores of all settings, as estimates whose bootstrap draws are paired item by item."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from countbridge._benchmarks.intervals import resampled_scores
from countbridge._benchmarks.scored import Scored
from countbridge._stats.bootstrap import DRAWS, Interval, interval_from
from countbridge._studies.levy.published import MEASURES, Measure
from countbridge._studies.levy.setting import Method, Setting

MIN_ITEMS = 10  # a benchmark with fewer covered items takes no part in averages or choices

Estimate = NDArray[np.float64]  # the value, and then its draws; arithmetic keeps them paired


def interval(estimate: Estimate) -> Interval:
    """An estimate's value and 95% interval."""
    return interval_from(estimate[0], estimate[1:])


def mean(estimates: Iterable[Estimate]) -> Estimate:
    """NaN if there are none."""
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
