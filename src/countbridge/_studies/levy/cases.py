"""The differences in score that the slides' claims rest on, for each method or window apart."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from countbridge._studies.levy.published import Measure
from countbridge._studies.levy.score_tables import window_baselines
from countbridge._studies.levy.scorebook import Estimate, ScoreBook, mean
from countbridge._studies.levy.setting import (
    METHODS,
    Hyperparameter,
    Method,
    Setting,
    Value,
    baseline,
)

Cases = dict[str, Estimate]  # by name

COUNTING: tuple[Method, ...] = ("ppmi", "svd")
PREDICTING: tuple[Method, ...] = ("sgns", "glove")
WINDOWS = (2, 5, 10)
AVERAGE = "average"


def contrast(
    name: Hyperparameter,
    these: Sequence[Value],
    those: Sequence[Value],
    book: ScoreBook,
    methods: Sequence[Method] = METHODS,
) -> Cases:
    """Some values of a hyperparameter minus others, for each method that was run at them all."""
    return _contrasts(book, {method: baseline(method) for method in methods}, name, these, those)


def eig_by_window(book: ScoreBook) -> Cases:
    """SVD with eig 0 and 0.5, minus eig 1."""
    bases = {f"win {win}": baseline("svd", win) for win in WINDOWS}
    return _contrasts(book, bases, "eig", [0.0, 0.5], [1.0])


def sgns_against_glove(book: ScoreBook) -> Cases:
    """Each at its best, by window."""
    cases = {}
    for win in WINDOWS:
        sgns, glove = book.candidates("sgns", win=win), book.candidates("glove", win=win)
        if sgns and glove:
            cases[f"win {win}"] = book.over_benchmarks(partial(_tuned_gap, book, sgns, glove))
    return cases


def counting_against_predicting(book: ScoreBook) -> Cases:
    """Each family at its best, by benchmark and on average."""
    counting, predicting = book.candidates(*COUNTING), book.candidates(*PREDICTING)
    measures = book.averaged if counting and predicting else []
    gaps = {each[0]: _tuned_gap(book, counting, predicting, each) for each in measures}
    return gaps | {AVERAGE: mean(gaps.values())}


def cosmul_against_cosadd(book: ScoreBook) -> Cases:
    """For each method, over the baselines of its windows."""
    return {
        method: mean(
            book.estimate(base, (name, "cosmul")) - book.estimate(base, (name, "cosadd"))
            for base in window_baselines(book)
            for name, metric in book.measures
            if base.method == method and metric == "cosmul"
        )
        for method in METHODS
    }


def settings_against_methods(book: ScoreBook) -> Cases:
    """Each method's spread of settings, minus the spread between the methods' baselines."""
    bases = [baseline(method) for method in METHODS if baseline(method) in book]
    methods = _spread(book, bases)
    return {base.method: _spread_of_settings(book, base.method) - methods for base in bases}


def settings_against_data(book: ScoreBook) -> Cases:
    """Each method's spread of settings, minus its gain from a part of the corpus to the whole."""
    return {
        part.method: _spread_of_settings(book, part.method)
        - (book.average(replace(part, part=1.0)) - book.average(part))
        for part in book.scores
        if part.part < 1
    }


def _contrasts(
    book: ScoreBook,
    bases: dict[str, Setting],
    name: Hyperparameter,
    these: Sequence[Value],
    those: Sequence[Value],
) -> Cases:
    cases: Cases = {}
    for case, base in bases.items():
        first, second = ([base.changed(name, value) for value in side] for side in (these, those))
        if all(setting in book for setting in first + second):
            cases[case] = mean(map(book.average, first)) - mean(map(book.average, second))
    return cases


def _tuned_gap(
    book: ScoreBook, first: Sequence[Setting], second: Sequence[Setting], measure: Measure
) -> Estimate:
    ours, theirs = book.cross_validate(first, measure), book.cross_validate(second, measure)
    return ours.estimate - theirs.estimate


def _spread_of_settings(book: ScoreBook, method: Method) -> Estimate:
    # The slides set the other normalisations aside, and they would make any spread large.
    return _spread(book, [setting for setting in book.candidates(method) if setting.nrm == "row"])


def _spread(book: ScoreBook, settings: Sequence[Setting]) -> Estimate:
    return mean(
        book.cross_validate(settings, measure).estimate
        - book.cross_validate(settings, measure, worst=True).estimate
        for measure in (book.averaged if len(settings) > 1 else [])
    )
