"""The slides' claims, each judged for the methods that they name, on paired intervals."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple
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
    verdict,
    within,
)
from countbridge._studies.levy import cases, published
from countbridge._studies.levy.cases import AVERAGE, COUNTING, PREDICTING, WINDOWS, Cases
from countbridge._studies.levy.published import Measure
from countbridge._studies.levy.score_tables import frame
from countbridge._studies.levy.scorebook import MIN_ITEMS, ScoreBook, interval
from countbridge._studies.levy.setting import Method

_PUBLISHED_MEASURES = [measure for measure in published.MEASURES if measure[1] != "cosadd"]
_INTERVAL = ["difference", "low", "high"]
_SPREAD = (
    "A spread is the best minus the worst, both picked by cross-validation. That of settings is "
    "within a method, with nrm = row."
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
        "cases do, and fails if one does even with its interval widened for their number."
    )
    return _Comparison(Claim(id, claim, stated, text, judge), measure)


def _not_measured(measured: pd.DataFrame) -> Outcome:
    reason = "the config leaves out its settings, or a score is undefined"
    if measured.empty:
        reason = (
            f"the vocabulary covers under {MIN_ITEMS} items of every benchmark, "
            "or the config has nothing to compare"
        )
    return Outcome("unclear", f"not measured: {reason}")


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
        partial(cases.contrast, "cds", [0.75], [1.0]),
        named=["svd"],
    ),
    _each_case(
        "eig_hurts",
        "eig = 1 hurts SVD",
        f"{_EIG_GAP:+.3f}",
        "eig 0 and 0.5 minus eig 1",
        ABOVE,
        cases.eig_by_window,
    ),
    _each_case(
        "subsampling_alike",
        "Dirty and clean subsampling perform alike",
        "similar; no figure on the slides",
        "Dirty minus clean",
        within(MARGIN),
        partial(cases.contrast, "sub", ["dirty"], ["clean"]),
    ),
    _each_case(
        "negatives_help",
        "More negatives help SGNS",
        "recommended; no figure on the slides",
        "neg 5 and 15 minus neg 1",
        ABOVE,
        partial(cases.contrast, "neg", [5, 15], [1], methods=["sgns"]),
    ),
    _each_case(
        "shifting_no_help",
        "Shifting PPMI does not help",
        "no help; no figure on the slides",
        "neg 5 and 15 minus neg 1",
        NOT_ABOVE,
        partial(cases.contrast, "neg", [5, 15], [1], methods=COUNTING),
        named=["ppmi"],
    ),
    _each_case(
        "sgns_matches_glove",
        "SGNS matches or beats GloVe",
        f"{_SGNS_GAP:+.3f}",
        "SGNS minus GloVe, each at its cross-validated best",
        NOT_BELOW,
        cases.sgns_against_glove,
    ),
    _Comparison(
        Claim(
            "neither_family_wins",
            "Neither counting nor predicting wins throughout",
            f"counting leads on {_COUNTING_LEADS} of {len(_PUBLISHED_MEASURES)} benchmarks",
            "The cross-validated best of PPMI and SVD minus that of SGNS and GloVe, for each "
            "benchmark. A side leads where the interval excludes 0. Holds if each side leads "
            "somewhere even with the intervals widened for their number, and fails if one leads "
            "on all of two or more benchmarks.",
            _neither_family_wins,
        ),
        cases.counting_against_predicting,
    ),
    _each_case(
        "cosmul_beats_cosadd",
        "CosMul beats CosAdd",
        f"{_COSMUL_GAP:+.3f}",
        "CosMul minus CosAdd at the baseline of each window",
        ABOVE,
        cases.cosmul_against_cosadd,
    ),
    _each_case(
        "settings_over_method",
        "Settings matter more than the method",
        "stronger effects; no figure on the slides",
        f"{_SPREAD} That of methods is between their baselines. The first minus the second",
        ABOVE,
        cases.settings_against_methods,
    ),
    _each_case(
        "settings_over_data",
        "Settings matter more than more data",
        "stronger effects; only SGNS and GloVe were given more data",
        f"{_SPREAD} That spread minus the whole corpus's gain over its part",
        ABOVE,
        cases.settings_against_data,
        named=PREDICTING,
    ),
)
