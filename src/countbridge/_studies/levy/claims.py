"""The claims of Levy et al. (2015), and the paired score differences that test them.

Each claim is judged separately for several cases, such as methods or window sizes. A setting is a
method with a value for each hyperparameter, and each method has a baseline setting. The spread of a
set of settings is the score of its best setting minus that of its worst, both selected by
cross-validation.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from countbridge._report.formatting import format_difference
from countbridge._studies.claims import (
    ABOVE_ZERO,
    BELOW_ZERO,
    EQUIVALENCE_MARGIN,
    NOT_ABOVE_ZERO,
    NOT_BELOW_ZERO,
    Claim,
    Outcome,
    Rule,
    joint_verdict,
    judge_claims,
    make_verdict,
    not_applicable,
    within_margin,
)
from countbridge._studies.levy import published
from countbridge._studies.levy.published import Measure
from countbridge._studies.levy.scores import (
    MIN_ITEMS,
    Estimate,
    StudyScores,
    build_table,
    mean_estimate,
    to_interval,
    window_baselines,
)
from countbridge._studies.levy.setting import METHODS, Setting, Value, baseline
from countbridge._training.spec import Hyperparameter, Method

# Maps each case (a method, window size or benchmark) to a score difference, stored as a point
# estimate followed by its bootstrap replicates.
Cases = dict[str, Estimate]

COUNT_BASED: tuple[Method, ...] = ("ppmi", "svd")
PREDICTION_BASED: tuple[Method, ...] = ("sgns", "glove")
WINDOWS = (2, 5, 10)
AVERAGE = "average"

_PUBLISHED_MEASURES = [measure for measure in published.MEASURES if measure[1] != "cosadd"]
_INTERVAL_COLUMNS = ["difference", "low", "high"]
_SPREAD_DEFINITION = (
    "A spread is the score of the best setting minus that of the worst, both selected by "
    "cross-validation. The spread over hyperparameters compares the settings of one method, using "
    "only row-normalised vectors."
)


def hyperparameter_effect(
    name: Hyperparameter,
    values: Sequence[Value],
    reference_values: Sequence[Value],
    results: StudyScores,
    methods: Sequence[Method] = METHODS,
) -> Cases:
    """Return each method's mean score at `values` minus its mean score at `reference_values`.

    `name` is the hyperparameter to vary. A method that was not run at every value is skipped.
    """
    return _effect_by_case(
        results, {method: baseline(method) for method in methods}, name, values, reference_values
    )


def eig_effect(results: StudyScores) -> Cases:
    """Return SVD's mean score at eig 0 and 0.5 minus its score at eig 1, for each window size.

    `eig` is the exponent of the singular values.
    """
    bases = {f"win {win}": baseline("svd", win) for win in WINDOWS}
    return _effect_by_case(results, bases, "eig", [0.0, 0.5], [1.0])


def sgns_vs_glove(results: StudyScores) -> Cases:
    """Return the cross-validated best score of SGNS minus that of GloVe, for each window size."""
    cases = {}
    for win in WINDOWS:
        sgns = results.candidates("sgns", win=win)
        glove = results.candidates("glove", win=win)
        if sgns and glove:
            cases[f"win {win}"] = results.average_over_benchmarks(
                partial(_tuned_difference, results, sgns, glove)
            )
    return cases


def count_vs_predict(results: StudyScores) -> Cases:
    """Return the best count-based score minus the best prediction-based score.

    There is one case for each benchmark, and one for their average.
    """
    count_based = results.candidates(*COUNT_BASED)
    prediction_based = results.candidates(*PREDICTION_BASED)
    measures = results.averaged_measures if count_based and prediction_based else []
    gaps = {
        measure[0]: _tuned_difference(results, count_based, prediction_based, measure)
        for measure in measures
    }
    return gaps | {AVERAGE: mean_estimate(gaps.values())}


def cosmul_vs_cosadd(results: StudyScores) -> Cases:
    """Return each method's analogy accuracy with 3CosMul minus its accuracy with 3CosAdd.

    The difference is averaged over the benchmarks and window sizes, with all other hyperparameters
    at their baseline values.
    """
    return {
        method: mean_estimate(
            results.estimate(base, (name, "cosmul")) - results.estimate(base, (name, "cosadd"))
            for base in window_baselines(results)
            for name, metric in results.measures
            if base.method == method and metric == "cosmul"
        )
        for method in METHODS
    }


def hyperparameters_vs_methods(results: StudyScores) -> Cases:
    """Return each method's spread over hyperparameters minus the spread over methods."""
    bases = [baseline(method) for method in METHODS if baseline(method) in results]
    method_spread = _spread(results, bases)
    return {
        base.method: _hyperparameter_spread(results, base.method) - method_spread for base in bases
    }


def hyperparameters_vs_data(results: StudyScores) -> Cases:
    """Return each method's spread over hyperparameters minus its gain from more data.

    The gain is the score with the full corpus minus the score with a subset of it.
    """
    return {
        setting.method: _hyperparameter_spread(results, setting.method)
        - (results.average(replace(setting, part=1.0)) - results.average(setting))
        for setting in results.scores
        if setting.part < 1  # trained on a subset of the corpus
    }


def _effect_by_case(
    results: StudyScores,
    bases: dict[str, Setting],
    name: Hyperparameter,
    values: Sequence[Value],
    reference_values: Sequence[Value],
) -> Cases:
    """Compare two sets of hyperparameter values, starting from each case's base setting."""
    cases: Cases = {}
    for case, base in bases.items():
        first, second = (
            [base.with_value(name, value) for value in side] for side in (values, reference_values)
        )
        if all(setting in results for setting in first + second):
            score, reference = (mean_estimate(map(results.average, s)) for s in (first, second))
            cases[case] = score - reference
    return cases


def _tuned_difference(
    results: StudyScores, first: Sequence[Setting], second: Sequence[Setting], measure: Measure
) -> Estimate:
    """Return the cross-validated best score among `first` minus that among `second`."""
    first_best = results.cross_validate(first, measure)
    second_best = results.cross_validate(second, measure)
    return first_best.estimate - second_best.estimate


def _hyperparameter_spread(results: StudyScores, method: Method) -> Estimate:
    # The published results use only row normalisation. Including the other kinds of normalisation
    # would inflate the spread.
    return _spread(
        results, [setting for setting in results.candidates(method) if setting.nrm == "row"]
    )


def _spread(results: StudyScores, settings: Sequence[Setting]) -> Estimate:
    """Return the spread of these settings, averaged over the benchmarks."""
    return mean_estimate(
        results.cross_validate(settings, measure).estimate
        - results.cross_validate(settings, measure, worst=True).estimate
        for measure in (results.averaged_measures if len(settings) > 1 else [])
    )


class _Comparison(NamedTuple):
    """A claim, with the function that computes its cases.

    The cases are written to levy_cases.tsv, and the claim is judged from that table alone. The same
    decision rule therefore works on a table that is pooled over seeds.
    """

    claim: Claim[pd.DataFrame]
    cases: Callable[[StudyScores], Cases]


def case_table(results: StudyScores) -> pd.DataFrame:
    """Build levy_cases.tsv: the measured difference for each case of each claim."""
    rows = [
        (comparison.claim.id, case, *astuple(to_interval(estimate)))
        for comparison in _COMPARISONS
        for case, estimate in comparison.cases(results).items()
    ]
    return build_table(rows, "id case difference low high").dropna()


def claim_table(differences: pd.DataFrame, by_seed: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """Build levy_claims.tsv by judging the `differences` in levy_cases.tsv.

    If the differences are pooled over seeds, `by_seed` holds each seed's table of claims.
    """
    columns = "claim published measured verdict difference low high rule id"
    return judge_claims(
        (comparison.claim for comparison in _COMPARISONS), differences, columns, by_seed
    )


def _per_case_claim(
    id: str,
    claim: str,
    published_result: str,
    statistic: str,
    rule: Rule,
    compute_cases: Callable[[StudyScores], Cases],
    judged_methods: Collection[Method] = (),
) -> _Comparison:
    """Build a claim that must hold for each of `judged_methods`, or by default for every case."""

    def judge(differences: pd.DataFrame) -> Outcome:
        rows = differences[differences["id"] == id].set_index("case")
        judged_rows = rows[rows.index.isin(judged_methods)] if judged_methods else rows
        if judged_rows.empty:
            return _not_measured(differences)
        verdicts, text = rule.judge_cases(judged_rows), _format_cases(judged_rows)
        if len(others := rows.drop(judged_rows.index)):
            text += f". Not judged: {_format_cases(others)}"
        overall = joint_verdict(verdicts)
        return Outcome(overall, text, *judged_rows[_INTERVAL_COLUMNS].iloc[verdicts.index(overall)])

    scope = f" ({' and '.join(judged_methods)})" if judged_methods else ""
    text = (
        f"{statistic}, averaged over benchmarks. Each case{scope} {rule.text}. The claim holds "
        "if all cases hold, and fails if any case fails after a Bonferroni correction."
    )
    return _Comparison(Claim(id, claim, published_result, text, judge), compute_cases)


def _not_measured(differences: pd.DataFrame) -> Outcome:
    """Return a "not applicable" outcome that explains why a claim has no cases."""
    reason = "the config excludes the required settings, or a score is undefined"
    if differences.empty:
        reason = (
            f"no benchmark has at least {MIN_ITEMS} items in the vocabulary, "
            "or the config has nothing to compare"
        )
    return not_applicable(reason)


def _format_cases(rows: pd.DataFrame) -> str:
    return "; ".join(
        f"{case}: {format_difference(*row)}" for case, row in rows[_INTERVAL_COLUMNS].iterrows()
    )


def _judge_neither_family_wins(differences: pd.DataFrame) -> Outcome:
    rows = differences[differences["id"] == "neither_family_wins"].set_index("case")
    if rows.empty:
        return _not_measured(differences)
    gaps, overall = rows.drop(AVERAGE), rows.loc[AVERAGE, _INTERVAL_COLUMNS]
    count_wins, predict_wins = gaps.index[gaps["low"] > 0], gaps.index[gaps["high"] < 0]
    # One win among several benchmarks may be chance, so a win must survive a Bonferroni correction.
    # `judge_cases` corrects only its "fails" verdicts, so look for those. If BELOW_ZERO fails, the
    # gap is significantly positive, which is a win for count-based methods. If ABOVE_ZERO fails,
    # the gap is significantly negative, which is a win for prediction-based methods.
    each_family_wins_somewhere = all(
        "fails" in rule.judge_cases(gaps) for rule in (ABOVE_ZERO, BELOW_ZERO)
    )
    one_family_wins_all = len(gaps) > 1 and len(gaps) in (len(count_wins), len(predict_wins))
    text = (
        f"count-based methods win on {', '.join(count_wins) or 'none'}; "
        f"prediction-based methods win on {', '.join(predict_wins) or 'none'}; "
        f"mean difference {format_difference(*overall)}"
    )
    return Outcome(make_verdict(each_family_wins_somewhere, one_family_wins_all), text, *overall)


def _published_best(methods: Sequence[Method], measure: Measure) -> float:
    return max(published.MAIN_SCORES[method, win][measure] for method in methods for win in WINDOWS)


_PUBLISHED_EIG_GAP = fmean(
    published.EIG_SCORES[win, eig] - published.EIG_SCORES[win, 1]
    for win in WINDOWS
    for eig in (0, 0.5)
)
_PUBLISHED_SGNS_GAP = fmean(
    published.MAIN_SCORES["sgns", win][measure] - published.MAIN_SCORES["glove", win][measure]
    for win in WINDOWS
    for measure in _PUBLISHED_MEASURES
)
_PUBLISHED_COSMUL_GAP = fmean(
    row[name, "cosmul"] - row[name, "cosadd"]
    for row in published.MAIN_SCORES.values()
    for name in ("google", "msr")
)
_PUBLISHED_COUNT_BASED_WINS = sum(
    _published_best(COUNT_BASED, measure) > _published_best(PREDICTION_BASED, measure)
    for measure in _PUBLISHED_MEASURES
)

_COMPARISONS = (
    _per_case_claim(
        "smoothing_helps",
        "Context distribution smoothing helps",
        "recommended for SVD; effect size not available",
        "The score with cds 0.75 minus the score with cds 1",
        ABOVE_ZERO,
        partial(hyperparameter_effect, "cds", [0.75], [1.0]),
        judged_methods=["svd"],
    ),
    _per_case_claim(
        "eig_hurts",
        "eig = 1 hurts SVD",
        f"{_PUBLISHED_EIG_GAP:+.3f}",
        "The mean score with eig 0 and 0.5 minus the score with eig 1",
        ABOVE_ZERO,
        eig_effect,
    ),
    _per_case_claim(
        "subsampling_alike",
        "Dirty and clean subsampling perform alike",
        "similar performance; effect size not available",
        "The score with dirty subsampling minus the score with clean subsampling",
        within_margin(EQUIVALENCE_MARGIN),
        partial(hyperparameter_effect, "sub", ["dirty"], ["clean"]),
    ),
    _per_case_claim(
        "negatives_help",
        "More negatives help SGNS",
        "recommended; effect size not available",
        "The mean score with neg 5 and 15 minus the score with neg 1",
        ABOVE_ZERO,
        partial(hyperparameter_effect, "neg", [5, 15], [1], methods=["sgns"]),
    ),
    _per_case_claim(
        "shifting_no_help",
        "Shifting PPMI does not help",
        "no benefit; effect size not available",
        "The mean score with neg 5 and 15 minus the score with neg 1",
        NOT_ABOVE_ZERO,
        partial(hyperparameter_effect, "neg", [5, 15], [1], methods=COUNT_BASED),
        judged_methods=["ppmi"],
    ),
    _per_case_claim(
        "sgns_matches_glove",
        "SGNS matches or beats GloVe",
        f"{_PUBLISHED_SGNS_GAP:+.3f}",
        "The cross-validated best score of SGNS minus that of GloVe",
        NOT_BELOW_ZERO,
        sgns_vs_glove,
    ),
    _Comparison(
        Claim(
            "neither_family_wins",
            "Neither count-based nor prediction-based methods always win",
            f"count-based methods win on {_PUBLISHED_COUNT_BASED_WINS} of "
            f"{len(_PUBLISHED_MEASURES)} benchmarks",
            "The cross-validated best score of PPMI and SVD minus that of SGNS and GloVe, on each "
            "benchmark. A family wins where the confidence interval excludes 0. The claim holds if "
            "each family wins on some benchmark after a Bonferroni correction. It fails if there "
            "are at least two benchmarks and one family wins on all of them.",
            _judge_neither_family_wins,
        ),
        count_vs_predict,
    ),
    _per_case_claim(
        "cosmul_beats_cosadd",
        "3CosMul beats 3CosAdd",
        f"{_PUBLISHED_COSMUL_GAP:+.3f}",
        "3CosMul accuracy minus 3CosAdd accuracy, at the baseline setting of each window size",
        ABOVE_ZERO,
        cosmul_vs_cosadd,
    ),
    _per_case_claim(
        "settings_over_method",
        "Hyperparameters matter more than the method",
        "hyperparameters have the larger effect; effect size not available",
        f"{_SPREAD_DEFINITION} The spread over methods compares their baseline settings. The "
        "statistic is the spread over hyperparameters minus the spread over methods",
        ABOVE_ZERO,
        hyperparameters_vs_methods,
    ),
    _per_case_claim(
        "settings_over_data",
        "Hyperparameters matter more than extra data",
        "hyperparameters have the larger effect; only SGNS and GloVe were trained on more data",
        f"{_SPREAD_DEFINITION} The statistic is that spread minus the gain from using the full "
        "corpus instead of a subset",
        ABOVE_ZERO,
        hyperparameters_vs_data,
        judged_methods=PREDICTION_BASED,
    ),
)
