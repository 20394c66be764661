"""The slides' claims, and the paired differences in score by which each is judged."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from countbridge._report.numbers import change_text
from countbridge._studies.claims import (
    ABOVE,
    BELOW,
    MARGIN,
    NOT_ABOVE,
    NOT_BELOW,
    Claim,
    Outcome,
    Rule,
    jointly,
    judged,
    not_applicable,
    verdict,
    within,
)
from countbridge._studies.levy import published
from countbridge._studies.levy.published import Measure
from countbridge._studies.levy.scores import (
    MIN_ITEMS,
    Estimate,
    ScoreBook,
    frame,
    interval,
    mean,
    window_baselines,
)
from countbridge._studies.levy.setting import METHODS, Setting, Value, baseline
from countbridge._training.spec import Hyperparameter, Method

Cases = dict[str, Estimate]  # by name

COUNTING: tuple[Method, ...] = ("ppmi", "svd")
PREDICTING: tuple[Method, ...] = ("sgns", "glove")
WINDOWS = (2, 5, 10)
AVERAGE = "average"

_PUBLISHED_MEASURES = [measure for measure in published.MEASURES if measure[1] != "cosadd"]
_INTERVAL = ["difference", "low", "high"]
_SPREAD = (
    "A spread is the best minus the worst, both picked by cross-validation. That of settings is "
    "within a method, with nrm = row."
)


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
    """SGNS minus GloVe at each window, each with its cross-validated best setting."""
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


class _Comparison(NamedTuple):
    """A claim is judged from levy_cases.tsv, and so as well from one that pools several seeds."""

    claim: Claim[pd.DataFrame]
    cases: Callable[[ScoreBook], Cases]


def case_table(book: ScoreBook) -> pd.DataFrame:
    """levy_cases.tsv: each difference that a claim rests on, if it was measured."""
    rows = [
        (each.claim.id, case, *astuple(interval(estimate)))
        for each in _COMPARISONS
        for case, estimate in each.cases(book).items()
    ]
    return frame(rows, "id case difference low high").dropna()


def claim_table(measured: pd.DataFrame, by_seed: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """levy_claims.tsv, from levy_cases.tsv. If that is pooled, `by_seed` has each seed's claims."""
    columns = "claim published measured verdict difference low high rule id"
    return judged((each.claim for each in _COMPARISONS), measured, columns, by_seed)


def _each_case(
    id: str,
    claim: str,
    stated: str,
    what: str,
    rule: Rule,
    measure: Callable[[ScoreBook], Cases],
    named: Collection[Method] = (),
) -> _Comparison:
    """A claim that must hold for each method `named`, or else in every case."""

    def judge(measured: pd.DataFrame) -> Outcome:
        rows = measured[measured["id"] == id].set_index("case")
        deciding = rows[rows.index.isin(named)] if named else rows
        if deciding.empty:
            return _not_measured(measured)
        verdicts, text = rule.judge_each(deciding), _listed(deciding)
        if len(others := rows.drop(deciding.index)):
            text += f". Not judged: {_listed(others)}"
        found = jointly(verdicts)
        return Outcome(found, text, *deciding[_INTERVAL].iloc[verdicts.index(found)])

    scope = f"For {' and '.join(named)}" if named else "For each case listed"
    text = (
        f"{what}, averaged over benchmarks. {scope}, it {rule.text}. The claim holds if all its "
        "cases do, and fails if one does even after allowing for so many cases."
    )
    return _Comparison(Claim(id, claim, stated, text, judge), measure)


def _not_measured(measured: pd.DataFrame) -> Outcome:
    reason = "the config leaves out its settings, or a score is undefined"
    if measured.empty:
        reason = (
            f"the vocabulary covers under {MIN_ITEMS} items of every benchmark, "
            "or the config has nothing to compare"
        )
    return not_applicable(reason)


def _listed(rows: pd.DataFrame) -> str:
    return "; ".join(f"{case}: {change_text(*row)}" for case, row in rows[_INTERVAL].iterrows())


def _neither_family_wins(measured: pd.DataFrame) -> Outcome:
    rows = measured[measured["id"] == "neither_family_wins"].set_index("case")
    if rows.empty:
        return _not_measured(measured)
    gaps, overall = rows.drop(AVERAGE), rows.loc[AVERAGE, _INTERVAL]
    ahead, behind = gaps.index[gaps["low"] > 0], gaps.index[gaps["high"] < 0]
    # One lead among several benchmarks may be chance, so each side's must bear the widening.
    both_lead = all("fails" in rule.judge_each(gaps) for rule in (ABOVE, BELOW))
    one_wins = len(gaps) > 1 and len(gaps) in (len(ahead), len(behind))
    text = (
        f"counting leads on {', '.join(ahead) or 'none'}; predicting on "
        f"{', '.join(behind) or 'none'}; on average {change_text(*overall)}"
    )
    return Outcome(verdict(both_lead, one_wins), text, *overall)


def _published_best(methods: Sequence[Method], measure: Measure) -> float:
    return max(published.MAIN[method, win][measure] for method in methods for win in WINDOWS)


_EIG_GAP = fmean(
    published.EIG[win, eig] - published.EIG[win, 1] for win in WINDOWS for eig in (0, 0.5)
)
_SGNS_GAP = fmean(
    published.MAIN["sgns", win][measure] - published.MAIN["glove", win][measure]
    for win in WINDOWS
    for measure in _PUBLISHED_MEASURES
)
_COSMUL_GAP = fmean(
    row[name, "cosmul"] - row[name, "cosadd"]
    for row in published.MAIN.values()
    for name in ("google", "msr")
)
_COUNTING_LEADS = sum(
    _published_best(COUNTING, measure) > _published_best(PREDICTING, measure)
    for measure in _PUBLISHED_MEASURES
)

_COMPARISONS = (
    _each_case(
        "smoothing_helps",
        "Context distribution smoothing helps",
        "recommended for SVD; no figure on the slides",
        "cds 0.75 minus cds 1",
        ABOVE,
        partial(contrast, "cds", [0.75], [1.0]),
        named=["svd"],
    ),
    _each_case(
        "eig_hurts",
        "eig = 1 hurts SVD",
        f"{_EIG_GAP:+.3f}",
        "eig 0 and 0.5 minus eig 1",
        ABOVE,
        eig_by_window,
    ),
    _each_case(
        "subsampling_alike",
        "Dirty and clean subsampling perform alike",
        "similar; no figure on the slides",
        "Dirty minus clean",
        within(MARGIN),
        partial(contrast, "sub", ["dirty"], ["clean"]),
    ),
    _each_case(
        "negatives_help",
        "More negatives help SGNS",
        "recommended; no figure on the slides",
        "neg 5 and 15 minus neg 1",
        ABOVE,
        partial(contrast, "neg", [5, 15], [1], methods=["sgns"]),
    ),
    _each_case(
        "shifting_no_help",
        "Shifting PPMI does not help",
        "no help; no figure on the slides",
        "neg 5 and 15 minus neg 1",
        NOT_ABOVE,
        partial(contrast, "neg", [5, 15], [1], methods=COUNTING),
        named=["ppmi"],
    ),
    _each_case(
        "sgns_matches_glove",
        "SGNS matches or beats GloVe",
        f"{_SGNS_GAP:+.3f}",
        "SGNS minus GloVe, each at its cross-validated best",
        NOT_BELOW,
        sgns_against_glove,
    ),
    _Comparison(
        Claim(
            "neither_family_wins",
            "Neither counting nor predicting wins throughout",
            f"counting leads on {_COUNTING_LEADS} of {len(_PUBLISHED_MEASURES)} benchmarks",
            "The cross-validated best of PPMI and SVD minus that of SGNS and GloVe, for each "
            "benchmark. A side leads where the interval excludes 0. Holds if each side leads "
            "somewhere even after allowing for so many tests, and fails if one leads "
            "on all of two or more benchmarks.",
            _neither_family_wins,
        ),
        counting_against_predicting,
    ),
    _each_case(
        "cosmul_beats_cosadd",
        "CosMul beats CosAdd",
        f"{_COSMUL_GAP:+.3f}",
        "CosMul minus CosAdd at the baseline of each window",
        ABOVE,
        cosmul_against_cosadd,
    ),
    _each_case(
        "settings_over_method",
        "Settings matter more than the method",
        "stronger effects; no figure on the slides",
        f"{_SPREAD} That of methods is between their baselines. The first minus the second",
        ABOVE,
        settings_against_methods,
    ),
    _each_case(
        "settings_over_data",
        "Settings matter more than more data",
        "stronger effects; only SGNS and GloVe were given more data",
        f"{_SPREAD} That spread minus the whole corpus's gain over its part",
        ABOVE,
        settings_against_data,
        named=PREDICTING,
    ),
)
