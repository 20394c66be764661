"""The study's tables of benchmark scores."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from math import nan

import pandas as pd

from countbridge._io.progress import track
from countbridge._studies.levy import published
from countbridge._studies.levy.scorebook import Estimate, ScoreBook, interval
from countbridge._studies.levy.setting import METHODS, VALUES, Setting, baseline, value_text

Row = tuple[object, ...]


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

    def rows() -> Iterator[Row]:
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

    def rows() -> Iterator[Row]:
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

    def rows() -> Iterator[Row]:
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
    return [each for key in published.MAIN for each in [baseline(*key)] if each in book]


def _value_cells(setting: Setting) -> list[str | None]:
    """None where a hyperparameter does not apply."""
    applying = setting.hyperparameters
    return [value_text(setting.value(name)) if name in applying else None for name in VALUES]


def frame(rows: list[Row], columns: str) -> pd.DataFrame:
    """A table whose `columns` are names with spaces between them."""
    return pd.DataFrame(rows, columns=columns.split())


def _cells(estimate: Estimate) -> Row:
    return astuple(interval(estimate))
