"""The slides' claims, each judged by a stated rule on paired bootstrap intervals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import partial
from math import isnan, nan
from statistics import fmean

import pandas as pd

from countbridge._evaluation.bootstrap import Interval
from countbridge._pipeline.levy import published
from countbridge._pipeline.levy.published import Measure
from countbridge._pipeline.levy.scorebook import MIN_ITEMS, Estimate, ScoreBook, interval, mean
from countbridge._pipeline.levy.setting import (
    METHODS,
    Hyperparameter,
    Method,
    Setting,
    Value,
    baseline,
)
from countbridge._pipeline.levy.tables import window_baselines
from countbridge._pipeline.levy.verdicts import (
    ABOVE,
    ALIKE,
    NOT_ABOVE,
    NOT_BELOW,
    Rule,
    Verdict,
    interval_text,
)

_COUNTING: tuple[Method, ...] = ("ppmi", "svd")
_PREDICTING: tuple[Method, ...] = ("sgns", "glove")
_WINDOWS = (2, 5, 10)
_PUBLISHED_MEASURES = [measure for measure in published.MEASURES if measure[1] != "cosadd"]
_SPREAD = (
    "A spread is the best minus the worst, both picked by cross-validation. That of settings is "
    "within a method, with nrm = row."
)


@dataclass(frozen=True)
class Claim:
    claim: str
    published: str
    measured: str
    verdict: Verdict
    difference: float
    low: float
    high: float
    rule: str


def claim_table(book: ScoreBook) -> pd.DataFrame:
    judges = (
        _smoothing,
        _eig,
        _subsampling,
        _negatives,
        _shifting,
        _sgns_against_glove,
        _counting_against_predicting,
        _cosmul,
        _settings_against_method,
        _settings_against_data,
    )
    claims = [judge(book) for judge in judges]
    reason = (
        "not measured: the config leaves out its settings, or a score is undefined"
        if book.averaged
        else f"not measured: the vocabulary covers under {MIN_ITEMS} items of every benchmark"
    )
    rows = [astuple(replace(claim, measured=claim.measured or reason)) for claim in claims]
    return pd.DataFrame(rows, columns=[field.name for field in fields(Claim)])


def _smoothing(book: ScoreBook) -> Claim:
    return _judged(
        "Context distribution smoothing helps",
        "recommended; no figure on the slides",
        _contrasts(book, map(baseline, METHODS), "cds", [0.75], [1.0]),
        "cds 0.75 minus cds 1",
        ABOVE,
    )


def _eig(book: ScoreBook) -> Claim:
    eig = published.EIG
    gap = fmean(eig[win, power] - eig[win, 1] for win in _WINDOWS for power in (0, 0.5))
    bases = [baseline("svd", win) for win in _WINDOWS]
    parts = {
        f"win {base.win}": difference
        for base in bases
        for difference in _contrasts(book, [base], "eig", [0.0, 0.5], [1.0]).values()
    }
    return _judged("eig = 1 hurts SVD", f"{gap:+.3f}", parts, "eig 0 and 0.5 minus eig 1", ABOVE)


def _subsampling(book: ScoreBook) -> Claim:
    return _judged(
        "Dirty and clean subsampling perform alike",
        "similar; no figure on the slides",
        _contrasts(book, map(baseline, METHODS), "sub", ["dirty"], ["clean"]),
        "Dirty minus clean",
        ALIKE,
    )


def _negatives(book: ScoreBook) -> Claim:
    return _judged(
        "More negatives help SGNS",
        "recommended; no figure on the slides",
        _contrasts(book, [baseline("sgns")], "neg", [5, 15], [1]),
        "neg 5 and 15 minus neg 1",
        ABOVE,
    )


def _shifting(book: ScoreBook) -> Claim:
    return _judged(
        "Shifting PPMI does not help",
        "no help; no figure on the slides",
        _contrasts(book, map(baseline, _COUNTING), "neg", [5, 15], [1]),
        "neg 5 and 15 minus neg 1",
        NOT_ABOVE,
    )


def _sgns_against_glove(book: ScoreBook) -> Claim:
    main, parts = published.MAIN, {}
    gap = fmean(
        main["sgns", win][measure] - main["glove", win][measure]
        for win in _WINDOWS
        for measure in _PUBLISHED_MEASURES
    )
    for win in _WINDOWS:
        sgns, glove = book.candidates("sgns", win=win), book.candidates("glove", win=win)
        if sgns and glove:
            parts[f"win {win}"] = book.over_benchmarks(partial(_tuned_gap, book, sgns, glove))
    return _judged(
        "SGNS matches or beats GloVe",
        f"{gap:+.3f}",
        parts,
        "SGNS minus GloVe, each at its cross-validated best",
        NOT_BELOW,
    )


def _counting_against_predicting(book: ScoreBook) -> Claim:
    def published_best(methods: Sequence[Method], measure: Measure) -> float:
        return max(published.MAIN[each, win][measure] for each in methods for win in _WINDOWS)

    leads = sum(
        published_best(_COUNTING, measure) > published_best(_PREDICTING, measure)
        for measure in _PUBLISHED_MEASURES
    )
    counting, predicting = book.candidates(*_COUNTING), book.candidates(*_PREDICTING)
    measures = book.averaged if counting and predicting else []
    gaps = {each[0]: _tuned_gap(book, counting, predicting, each) for each in measures}
    ahead = [name for name, gap in gaps.items() if interval(gap).low > 0]
    behind = [name for name, gap in gaps.items() if interval(gap).high < 0]
    one_wins = len(gaps) > 1 and len(gaps) in (len(ahead), len(behind))
    overall = interval(mean(gaps.values()))
    measured = (
        f"counting leads on {', '.join(ahead) or 'none'}; predicting on "
        f"{', '.join(behind) or 'none'}; on average {interval_text(overall)}"
    )
    return Claim(
        "Neither counting nor predicting wins throughout",
        f"counting leads on {leads} of {len(_PUBLISHED_MEASURES)} benchmarks",
        measured if gaps else "",
        "holds" if ahead and behind else "fails" if one_wins else "unclear",
        overall.estimate,
        overall.low,
        overall.high,
        "The cross-validated best of PPMI and SVD minus that of SGNS and GloVe, for each "
        "benchmark. A side leads where the interval excludes 0. Holds if each side leads "
        "somewhere, and fails if one leads on all of two or more benchmarks.",
    )


def _cosmul(book: ScoreBook) -> Claim:
    gap = fmean(
        row[name, "cosmul"] - row[name, "cosadd"]
        for row in published.MAIN.values()
        for name in ("google", "msr")
    )
    parts: dict[str, Estimate] = {
        method: mean(
            book.estimate(base, (name, "cosmul")) - book.estimate(base, (name, "cosadd"))
            for base in window_baselines(book)
            for name, metric in book.measures
            if base.method == method and metric == "cosmul"
        )
        for method in METHODS
        if baseline(method) in book
    }
    return _judged(
        "CosMul beats CosAdd",
        f"{gap:+.3f}",
        parts,
        "CosMul minus CosAdd at the baseline of each window",
        ABOVE,
    )


def _settings_against_method(book: ScoreBook) -> Claim:
    bases = [baseline(method) for method in METHODS if baseline(method) in book]
    settings = mean(_spread_of_settings(book, base.method) for base in bases)
    methods = _spread(book, bases)
    return _judged_against(
        "Settings matter more than the method",
        {"spread of settings": settings, "spread of methods": methods},
        f"{_SPREAD} That of methods is between their baselines. The first minus the second",
    )


def _settings_against_data(book: ScoreBook) -> Claim:
    parts = [setting for setting in book.scores if setting.part < 1]
    settings = mean(_spread_of_settings(book, each.method) for each in parts)
    data = mean(book.average(replace(each, part=1.0)) - book.average(each) for each in parts)
    return _judged_against(
        "Settings matter more than more data",
        {"spread of settings": settings, "whole corpus minus part": data},
        f"{_SPREAD} That spread minus the whole corpus's gain over its part",
    )


def _contrasts(
    book: ScoreBook,
    bases: Iterable[Setting],
    name: Hyperparameter,
    these: Sequence[Value],
    those: Sequence[Value],
) -> dict[str, Estimate]:
    """For each method that was run at all these values."""
    contrasts: dict[str, Estimate] = {}
    for base in bases:
        first, second = ([base.changed(name, value) for value in side] for side in (these, those))
        if all(setting in book for setting in first + second):
            contrasts[base.method] = mean(map(book.average, first)) - mean(
                map(book.average, second)
            )
    return contrasts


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


def _judged(claim: str, stated: str, parts: Mapping[str, Estimate], what: str, rule: Rule) -> Claim:
    what = f"{what}, averaged over benchmarks and over the cases listed"
    return _claim(claim, stated, interval(mean(parts.values())), parts, what, rule)


def _judged_against(claim: str, parts: Mapping[str, Estimate], what: str) -> Claim:
    first, second = parts.values()
    stated = "stronger effects; no figure on the slides"
    return _claim(claim, stated, interval(first - second), parts, what, ABOVE)


def _claim(
    claim: str, stated: str, found: Interval, parts: Mapping[str, Estimate], what: str, rule: Rule
) -> Claim:
    text = f"{what}: {rule.text}."
    if isnan(found.estimate):
        return Claim(claim, stated, "", "unclear", nan, nan, nan, text)
    details = ", ".join(f"{name}: {estimate[0]:+z.3f}" for name, estimate in parts.items())
    measured = interval_text(found) + (f" ({details})" if len(parts) > 1 else "")
    return Claim(
        claim, stated, measured, rule.judge(found), found.estimate, found.low, found.high, text
    )
