"""The claims that rest on Tables 1 and 2."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from countbridge._report.numbers import fixed, listed, percent, power, span
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.claims.cautions import beside_test_words, touched_by_raw_rule
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.study import Study, only, where
from countbridge._studies.claims import (
    BELOW,
    Claim,
    Outcome,
    jointly,
    not_applicable,
    verdict,
)

_SMALL_COST, _LARGE_COST = 0.01, 0.05
_RATIO = "log_ratio_low log_ratio_high"


def _beats(baseline: str, study: Study) -> Outcome:
    tests = where(study.further_paired, method="sgd", rival_method=baseline)
    pairs = zip(tests["source"], tests["target"], strict=True)
    verdicts = dict(zip(pairs, BELOW.judge_each(tests, _RATIO), strict=True))
    ours, theirs = (
        span(where(study.further_rmse, method=method)["rmse_per_dim"])
        for method in ("sgd", baseline)
    )
    others = [pair_title(*pair) for pair, found in verdicts.items() if found != "holds"]
    return Outcome(
        jointly(verdicts.values()),
        f"Significantly lower in {len(verdicts) - len(others)} of {len(verdicts)} pairs"
        + (f", and not in {listed(others)}" if others else "")
        + f". RMSE per dimension is {ours}, against {theirs}.",
    )


def _log_is_best(study: Study) -> Outcome:
    targets = [target for target in study.targets if target in paper.TARGETS]
    rivals = [source for source in study.sources if source != "log"]
    if "log" not in study.sources or not rivals or not targets:
        return not_applicable("it needs LOG, another source and one of the paper's targets")
    cases = [(rival, target) for target in targets for rival in rivals]
    gaps = pd.DataFrame(_gap(study, target, "log", rival) for rival, target in cases)
    verdicts = dict(zip(cases, BELOW.judge_each(gaps, _RATIO), strict=True))
    if verdicts.get(("ppmi", "sgns")) == "unclear":  # the paper itself reports a tie here
        verdicts["ppmi", "sgns"] = "holds"
    return Outcome(jointly(verdicts.values()), _orders(study, targets))


def _raw_is_worst(study: Study) -> Outcome:
    targets = [target for target in study.targets if target in ("sgns", "cbow")]
    rivals = [source for source in study.sources if source != "raw"]
    if "raw" not in study.sources or not rivals or not targets:
        return not_applicable("it needs RAW, another source, and SGNS or CBOW")
    gaps = pd.DataFrame(_gap(study, target, rival, "raw") for target in targets for rival in rivals)
    plain, unit = _orders(study, targets), _orders(study, targets, "sgd_unit")
    measured = f"{plain} With unit-length rows, {unit}"
    return Outcome(jointly(BELOW.judge_each(gaps, _RATIO)), measured)


def _one_l2_suffices(study: Study) -> Outcome:
    best = study.tuning.groupby(["source", "target", "l2"])["rmse"].min().unstack("l2")
    if min(best.shape) < 2:
        return not_applicable("it needs two pairs and two values of λ")
    chosen = study.hyperparameters.set_index(["source", "target"])
    lowest = best.min(axis=1) * (1 - chosen["best_gain"].fillna(0))
    costs = best.div(lowest, axis=0).sub(1).fillna(float("inf")).max()
    gain = chosen["best_gain"].max()
    past = f" A λ past the grid gains at most {percent(gain)}." if pd.notna(gain) else ""
    return Outcome(
        verdict(holds=costs.min() <= _SMALL_COST, fails=costs.min() > _LARGE_COST),
        f"The chosen λ is {span(chosen['l2'], power)}.{past} Using "
        f"{power(costs.idxmin())} for every pair raises validation RMSE by at most "
        f"{percent(costs.min())}, and the worst λ of the grid by up to {percent(costs.max())}.",
    )


def _raw_prefers_few_passes(study: Study) -> Outcome:
    if "raw" not in study.sources or len(study.sources) < 2 or study.tuning["passes"].nunique() < 2:
        return not_applicable("it needs RAW, another source and two numbers of passes")
    chosen = study.hyperparameters.pivot(index="target", columns="source", values="passes")
    chosen = chosen.loc[study.targets, study.sources]
    raw, others = chosen["raw"], chosen.drop(columns="raw")
    fewer = (raw <= others.min(axis=1)) & (raw < others.max(axis=1))
    by_source = (f"{title(name)} {', '.join(map(str, chosen[name]))}" for name in chosen)
    return Outcome(
        verdict(holds=fewer.all(), fails=not fewer.any() or (raw > others.max(axis=1)).any()),
        f"{'; '.join(by_source)} (for {listed(map(title, study.targets))}).",
    )


def _gap(study: Study, target: str, source: str, rival: str) -> dict[str, float]:
    """The row with the interval of the logarithm of the source's RMSE over the rival's."""
    tests = where(study.further_paired, target=target, method="sgd", rival_method="sgd")
    forward = only(tests, source=source, rival_source=rival)
    if pd.notna(forward["log_ratio_low"]):
        return dict(forward)
    backward = only(tests, source=rival, rival_source=source)
    low, high = backward[_RATIO.split()]
    return dict(backward, log_ratio_low=-high, log_ratio_high=-low)


def _orders(study: Study, targets: Sequence[str], method: str = "sgd") -> str:
    """Each target's sources from the best to the worst."""
    errors = where(study.further_rmse, method=method)
    parts = []
    for target in targets:
        rows = where(errors, target=target).sort_values("rmse", kind="stable").itertuples()
        ranked = ", ".join(f"{title(row.source)} {fixed(row.rmse_per_dim)}" for row in rows)
        parts.append(f"{title(target)}: {ranked}.")
    return " ".join(parts)


def _published(column: int) -> str:
    return span(errors[column] for errors in paper.ERRORS.values())


def _published_orders(targets: Sequence[str]) -> str:
    parts = []
    for target in targets:
        ranked = sorted((paper.ERRORS[source, target][0], source) for source in paper.SOURCES)
        shown = ", ".join(f"{title(source)} {fixed(error)}" for error, source in ranked)
        parts.append(f"{title(target)}: {shown}.")
    return " ".join(parts)


def _on_fresh_words(judge: Callable[[Study], Outcome]) -> Callable[[Study], Outcome]:
    return touched_by_raw_rule(beside_test_words(judge))


_EVERY_INTERVAL = (
    "Holds if, on the further words, every such paired 95% interval is below 1. Fails if any is "
    "above 1 even when widened for their number."
)

CLAIMS = (
    Claim(
        "beats_rand",
        "The map beats a random projection",
        f"Test RMSE is {_published(0)}, against {_published(2)}.",
        f"For each pair, take the map's RMSE over Rand's. {_EVERY_INTERVAL}",
        _on_fresh_words(partial(_beats, "rand")),
    ),
    Claim(
        "beats_zero",
        "The map beats the zero vector",
        "Not reported. Its Rand barely varies by source, so may be close to zero.",
        f"For each pair, take the map's RMSE over the zero vector's. {_EVERY_INTERVAL}",
        _on_fresh_words(partial(_beats, "zero")),
        origin="ours",
    ),
    Claim(
        "log_best",
        "LOG is the best source",
        _published_orders(paper.TARGETS),
        f"For each target, take LOG's RMSE over each other source's. {_EVERY_INTERVAL} "
        "A tie with PPMI for SGNS counts as holding, since the paper reports one.",
        _on_fresh_words(_log_is_best),
    ),
    Claim(
        "raw_worst",
        "RAW is the worst source for SGNS and CBOW",
        _published_orders(["sgns", "cbow"]),
        f"For both targets, take each other source's RMSE over RAW's. {_EVERY_INTERVAL}",
        _on_fresh_words(_raw_is_worst),
    ),
    Claim(
        "l2_matters_little",
        "λ matters little: one value suits every pair",
        "The chosen λ is 1e-5 or 1e-4 in 8 of 9 pairs.",
        f"Holds if one λ of the grid keeps every pair's validation RMSE within {_SMALL_COST:.0%} "
        f"of its best at any λ, with passes tuned. Fails if none does within {_LARGE_COST:.0%}.",
        touched_by_raw_rule(_one_l2_suffices),
        without_interval=True,
    ),
    Claim(
        "raw_few_passes",
        "RAW prefers few passes",
        "RAW 2, 16, 1; LOG 64, 64, 32; PPMI 16, 16, 16 (for SGNS, CBOW and GloVe).",
        "Holds if, for every target, RAW takes no more passes than any other source and fewer "
        "than some. Fails if that is so for no target, or if RAW takes the most for any.",
        touched_by_raw_rule(_raw_prefers_few_passes),
        without_interval=True,
    ),
)
