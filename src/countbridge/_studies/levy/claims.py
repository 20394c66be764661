"""The slides' claims, each judged by a stated rule on paired bootstrap intervals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, replace
from functools import partial
from math import isnan
from statistics import fmean

import pandas as pd

from countbridge._report.numbers import change_text
from countbridge._studies.claims import (
    ABOVE,
    MARGIN,
    NOT_ABOVE,
    NOT_BELOW,
    Claim,
    Outcome,
    Rule,
    judged,
    verdict,
    within,
)
from countbridge._studies.levy import published
from countbridge._studies.levy.published import Measure
from countbridge._studies.levy.score_tables import window_baselines
from countbridge._studies.levy.scorebook import MIN_ITEMS, Estimate, ScoreBook, interval, mean
from countbridge._studies.levy.setting import (
    METHODS,
    Hyperparameter,
    Method,
    Setting,
    Value,
    baseline,
)

_Parts = dict[str, Estimate]  # the cases that a claim is about, by name

_COUNTING: tuple[Method, ...] = ("ppmi", "svd")
_PREDICTING: tuple[Method, ...] = ("sgns", "glove")
_WINDOWS = (2, 5, 10)
_PUBLISHED_MEASURES = [measure for measure in published.MEASURES if measure[1] != "cosadd"]
_RECOMMENDED = "recommended; no figure on the slides"
_SPREAD = (
    "A spread is the best minus the worst, both picked by cross-validation. That of settings is "
    "within a method, with nrm = row."
)


def claim_table(book: ScoreBook) -> pd.DataFrame:
    """levy_claims.tsv: a row for each claim."""
    return judged(CLAIMS, book, "claim published measured verdict difference low high rule")


def _averaged(
    id: str, claim: str, stated: str, what: str, rule: Rule, cases: Callable[[ScoreBook], _Parts]
) -> Claim[ScoreBook]:
    """A claim about the mean of some differences."""

    def judge(book: ScoreBook) -> Outcome:
        parts = cases(book)
        return _outcome(book, mean(parts.values()), parts, rule)

    text = f"{what}, averaged over benchmarks and over the cases listed: {rule.text}."
    return Claim(id, claim, stated, text, judge)


def _stronger(
    id: str, claim: str, what: str, sides: Callable[[ScoreBook], _Parts]
) -> Claim[ScoreBook]:
    """A claim that the first of two effects is the larger."""

    def judge(book: ScoreBook) -> Outcome:
        parts = sides(book)
        first, second = parts.values()
        return _outcome(book, first - second, parts, ABOVE)

    stated = "stronger effects; no figure on the slides"
    return Claim(id, claim, stated, f"{_SPREAD} {what}: {ABOVE.text}.", judge)


def _outcome(book: ScoreBook, difference: Estimate, parts: _Parts, rule: Rule) -> Outcome:
    found = interval(difference)
    if isnan(found.estimate):
        return _not_measured(book)
    details = ", ".join(f"{name}: {estimate[0]:+z.3f}" for name, estimate in parts.items())
    measured = change_text(*astuple(found)) + (f" ({details})" if len(parts) > 1 else "")
    return Outcome(rule.judge(found.low, found.high), measured, *astuple(found))


def _not_measured(book: ScoreBook) -> Outcome:
    reason = f"the vocabulary covers under {MIN_ITEMS} items of every benchmark"
    if book.averaged:
        reason = "the config leaves out its settings, or a score is undefined"
    return Outcome("unclear", f"not measured: {reason}")


def _contrasts(
    book: ScoreBook,
    bases: Iterable[Setting],
    name: Hyperparameter,
    these: Sequence[Value],
    those: Sequence[Value],
) -> _Parts:
    """For each method that was run at all these values."""
    contrasts: _Parts = {}
    for base in bases:
        first, second = ([base.changed(name, value) for value in side] for side in (these, those))
        if all(setting in book for setting in first + second):
            ours, theirs = mean(map(book.average, first)), mean(map(book.average, second))
            contrasts[base.method] = ours - theirs
    return contrasts


def _eig_by_window(book: ScoreBook) -> _Parts:
    return {
        f"win {win}": difference
        for win in _WINDOWS
        for difference in _contrasts(
            book, [baseline("svd", win)], "eig", [0.0, 0.5], [1.0]
        ).values()
    }


def _sgns_against_glove(book: ScoreBook) -> _Parts:
    parts = {}
    for win in _WINDOWS:
        sgns, glove = book.candidates("sgns", win=win), book.candidates("glove", win=win)
        if sgns and glove:
            parts[f"win {win}"] = book.over_benchmarks(partial(_tuned_gap, book, sgns, glove))
    return parts


def _counting_against_predicting(book: ScoreBook) -> Outcome:
    counting, predicting = book.candidates(*_COUNTING), book.candidates(*_PREDICTING)
    if not (counting and predicting and book.averaged):
        return _not_measured(book)
    gaps = {each[0]: _tuned_gap(book, counting, predicting, each) for each in book.averaged}
    ahead = [name for name, gap in gaps.items() if interval(gap).low > 0]
    behind = [name for name, gap in gaps.items() if interval(gap).high < 0]
    one_wins = len(gaps) > 1 and len(gaps) in (len(ahead), len(behind))
    overall = interval(mean(gaps.values()))
    measured = (
        f"counting leads on {', '.join(ahead) or 'none'}; predicting on "
        f"{', '.join(behind) or 'none'}; on average {change_text(*astuple(overall))}"
    )
    return Outcome(verdict(bool(ahead and behind), one_wins), measured, *astuple(overall))


def _cosmul_by_method(book: ScoreBook) -> _Parts:
    return {
        method: mean(
            book.estimate(base, (name, "cosmul")) - book.estimate(base, (name, "cosadd"))
            for base in window_baselines(book)
            for name, metric in book.measures
            if base.method == method and metric == "cosmul"
        )
        for method in METHODS
        if baseline(method) in book
    }


def _settings_and_methods(book: ScoreBook) -> _Parts:
    bases = [baseline(method) for method in METHODS if baseline(method) in book]
    settings = mean(_spread_of_settings(book, base.method) for base in bases)
    return {"spread of settings": settings, "spread of methods": _spread(book, bases)}


def _settings_and_data(book: ScoreBook) -> _Parts:
    parts = [setting for setting in book.scores if setting.part < 1]
    settings = mean(_spread_of_settings(book, each.method) for each in parts)
    data = mean(book.average(replace(each, part=1.0)) - book.average(each) for each in parts)
    return {"spread of settings": settings, "whole corpus minus part": data}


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


def _published_best(methods: Sequence[Method], measure: Measure) -> float:
    return max(published.MAIN[method, win][measure] for method in methods for win in _WINDOWS)


_EIG_GAP = fmean(
    published.EIG[win, eig] - published.EIG[win, 1] for win in _WINDOWS for eig in (0, 0.5)
)
_SGNS_GAP = fmean(
    published.MAIN["sgns", win][measure] - published.MAIN["glove", win][measure]
    for win in _WINDOWS
    for measure in _PUBLISHED_MEASURES
)
_COSMUL_GAP = fmean(
    row[name, "cosmul"] - row[name, "cosadd"]
    for row in published.MAIN.values()
    for name in ("google", "msr")
)
_COUNTING_LEADS = sum(
    _published_best(_COUNTING, measure) > _published_best(_PREDICTING, measure)
    for measure in _PUBLISHED_MEASURES
)

CLAIMS = (
    _averaged(
        "smoothing_helps",
        "Context distribution smoothing helps",
        _RECOMMENDED,
        "cds 0.75 minus cds 1",
        ABOVE,
        lambda book: _contrasts(book, map(baseline, METHODS), "cds", [0.75], [1.0]),
    ),
    _averaged(
        "eig_hurts",
        "eig = 1 hurts SVD",
        f"{_EIG_GAP:+.3f}",
        "eig 0 and 0.5 minus eig 1",
        ABOVE,
        _eig_by_window,
    ),
    _averaged(
        "subsampling_alike",
        "Dirty and clean subsampling perform alike",
        "similar; no figure on the slides",
        "Dirty minus clean",
        within(MARGIN),
        lambda book: _contrasts(book, map(baseline, METHODS), "sub", ["dirty"], ["clean"]),
    ),
    _averaged(
        "negatives_help",
        "More negatives help SGNS",
        _RECOMMENDED,
        "neg 5 and 15 minus neg 1",
        ABOVE,
        lambda book: _contrasts(book, [baseline("sgns")], "neg", [5, 15], [1]),
    ),
    _averaged(
        "shifting_no_help",
        "Shifting PPMI does not help",
        "no help; no figure on the slides",
        "neg 5 and 15 minus neg 1",
        NOT_ABOVE,
        lambda book: _contrasts(book, map(baseline, _COUNTING), "neg", [5, 15], [1]),
    ),
    _averaged(
        "sgns_matches_glove",
        "SGNS matches or beats GloVe",
        f"{_SGNS_GAP:+.3f}",
        "SGNS minus GloVe, each at its cross-validated best",
        NOT_BELOW,
        _sgns_against_glove,
    ),
    Claim(
        "neither_family_wins",
        "Neither counting nor predicting wins throughout",
        f"counting leads on {_COUNTING_LEADS} of {len(_PUBLISHED_MEASURES)} benchmarks",
        "The cross-validated best of PPMI and SVD minus that of SGNS and GloVe, for each "
        "benchmark. A side leads where the interval excludes 0. Holds if each side leads "
        "somewhere, and fails if one leads on all of two or more benchmarks.",
        _counting_against_predicting,
    ),
    _averaged(
        "cosmul_beats_cosadd",
        "CosMul beats CosAdd",
        f"{_COSMUL_GAP:+.3f}",
        "CosMul minus CosAdd at the baseline of each window",
        ABOVE,
        _cosmul_by_method,
    ),
    _stronger(
        "settings_over_method",
        "Settings matter more than the method",
        "That of methods is between their baselines. The first minus the second",
        _settings_and_methods,
    ),
    _stronger(
        "settings_over_data",
        "Settings matter more than more data",
        "That spread minus the whole corpus's gain over its part",
        _settings_and_data,
    ),
)
