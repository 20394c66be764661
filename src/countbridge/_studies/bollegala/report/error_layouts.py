"""The tables of hyperparameters and errors. Those that the paper has stand beside its values."""

import math
from typing import Any

from countbridge._report.blocks import Table
from countbridge._report.numbers import BLANK, fixed, interval, p_value, percent, power, whole
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import title
from countbridge._studies.bollegala.study import Study, only, where

PAIR = ("Target", "Source")
UNPUBLISHED = (math.nan,) * 4
_COMPARED = ("difference", "ratio", "p")
_METHODS = {
    "sgd": "SGD",
    "exact": "exact",
    "sgd_unit": "unit rows",
    "mean": "mean",
    "zero": "zero",
    "rand": "Rand",
}
_INTERVALS = "Brackets are 95% bootstrap intervals over words."


def hyperparameters(study: Study) -> Table:
    """Table 1: the chosen λ and passes."""
    rows = []
    for source, target in study.pairs:
        ours = only(study.hyperparameters, source=source, target=target)
        l2, passes = paper.HYPERPARAMETERS.get((source, target), UNPUBLISHED[:2])
        values = power(ours["l2"]), whole(ours["passes"]), power(l2), whole(passes)
        best = power(ours["best_l2"]), whole(ours["best_passes"]), percent(ours["best_gain"])
        rows.append((title(target), title(source), *values, *best))
    grid = study.tuning
    at_an_end = study.hyperparameters["l2"].isin([grid["l2"].min(), grid["l2"].max()]).sum()
    return Table(
        "Table 1. The penalty λ and the number of passes, chosen on the validation words.",
        (*PAIR, *("λ", "passes") * 3, "gain"),
        rows,
        labels=2,
        spans=(("", 2), ("Here", 2), ("Published", 2), ("Past the grid", 3)),
        published=(4, 5),
        note=f"The grid has λ from {power(grid['l2'].min())} to {power(grid['l2'].max())}, per "
        f"training word. The longest trial took {grid['passes'].max()} passes. The choice of λ is "
        f"at an end of the grid in {at_an_end} of {len(rows)} pairs. From there the search goes on "
        "while the validation RMSE falls, and the gain is how much it fell. The maps keep the "
        "grid's choice.",
    )


def errors(study: Study) -> Table:
    """Table 2: the errors of the map and of a random projection."""
    rows = []
    for source, target in study.pairs:
        ours = where(study.rmse, source=source, target=target)
        published = paper.ERRORS.get((source, target), UNPUBLISHED)
        cells = [title(target), title(source)]
        for (method, split), theirs in zip(paper.ERROR_COLUMNS, published, strict=True):
            found = only(ours, method=method, split=split)
            cells += [fixed(found["rmse_per_dim"]), fixed(theirs)]
        rows.append(cells)
    headings = ("Map, test", "Map, train", "Rand, test", "Rand, train")
    return Table(
        "Table 2. RMSE per dimension of the map, and of a random projection.",
        (*PAIR, *("here", "published") * 4),
        rows,
        labels=2,
        spans=(("", 2), *((heading, 2) for heading in headings)),
        published=(3, 5, 7, 9),
        note="Rand is the standard Gaussian projection that the paper describes, so it grows with "
        "the source's rows. The published Rand does not, and must have been scaled. Errors depend "
        "on the length of the trained vectors: compare their order, not their size.",
    )


def baselines(study: Study) -> Table:
    """SGD beside the exact solver, the mean vector and the zero vector."""
    rows = []
    for source, target in study.pairs:
        tests = where(study.further_rmse, source=source, target=target)
        sgd, exact, mean, zero = (only(tests, method=m) for m in ("sgd", "exact", "mean", "zero"))
        chosen = only(study.hyperparameters, source=source, target=target)
        solved = (power(chosen.get(name, math.nan)) for name in ("exact_l2", "exact_residual"))
        values = (*_fit(sgd), *_fit(exact), *solved, fixed(mean["rmse"]), fixed(zero["rmse"]))
        rows.append((title(target), title(source), *values))
    return Table(
        f"RMSE per dimension of the {study.judges}, beside the exact ridge solution and two "
        "baselines that ignore the word.",
        (*PAIR, "RMSE", "R²", "RMSE", "R²", "λ", "residual", "mean", "zero"),
        rows,
        labels=2,
        spans=(("", 2), ("SGD", 2), ("Exact", 4), ("Baseline's RMSE", 2)),
        note="R² is against the mean training vector. The exact solver picks its own λ, and its "
        f"relative residual shows how far it converged. {_INTERVALS}",
    )


def outliers(study: Study) -> Table:
    """Each pair's worst word, among the test words and among the further words."""
    sets = {"test words": study.outliers, study.judges: study.further_outliers}
    rows = [
        (
            *(title(row.target), title(row.source), name, row.word, whole(row.rank)),
            *(fixed(row.error), percent(row.share), fixed(row.median_error)),
        )
        for name, table in sets.items()
        for row in table.itertuples()
    ]
    return Table(
        "The word with the largest RMSE per dimension, and its share of the squared error.",
        (*PAIR, "Among", "Word", "frequency rank", "RMSE", "share", "median word's RMSE"),
        rows,
        labels=4,
        folded=True,
    )


def unit_rows(study: Study) -> Table:
    """Errors with source rows as they are, and at unit length."""
    rows = []
    for source, target in study.pairs:
        plain, unit = (
            only(study.further_rmse, source=source, target=target, method=method)
            for method in ("sgd", "sgd_unit")
        )
        test = only(
            study.further_paired,
            source=source,
            target=target,
            method="sgd",
            rival_method="sgd_unit",
        )
        rows.append((title(target), title(source), *_fit(plain), *_fit(unit), *_difference(test)))
    return Table(
        "RMSE per dimension with each source row scaled to unit length, and tuned anew.",
        (*PAIR, "RMSE", "R²", "RMSE", "R²", "RMSE", "ratio", "p"),
        rows,
        labels=2,
        spans=(("", 2), ("As they are", 2), ("Unit length", 2), ("Paired gain", 3)),
        note=_INTERVALS,
    )


def paired_sources(study: Study) -> Table:
    """Each source against each other one."""
    tests = study.further_paired.query("source != rival_source")
    rows = []
    for test in where(tests, method="sgd").to_dict("records"):
        names = {column: test[column] for column in ("target", "source", "rival_source")}
        unit = only(tests, method="sgd_unit", **names)
        contest = f"{title(test['source'])} − {title(test['rival_source'])}"
        rows.append((title(test["target"]), contest, *_difference(test), *_difference(unit)))
    return Table(
        "Paired differences in RMSE per dimension between sources. Below 0 favours the first.",
        ("Target", "Sources", *_COMPARED, *_COMPARED),
        rows,
        labels=2,
        spans=(("", 2), ("Rows as they are", 3), ("Unit-length rows", 3)),
        note="The ratio is the first RMSE over the second, and decides the verdicts. The p-values "
        "are two-sided, not adjusted, and no smaller than the resamples allow.",
    )


def paired_methods(study: Study) -> Table:
    """SGD against each other method."""
    tests = study.further_paired.query("method != rival_method")
    rows = [
        (title(t["target"]), title(t["source"]), _METHODS[t["rival_method"]], *_difference(t))
        for t in tests.to_dict("records")
    ]
    return Table(
        "Paired differences in RMSE per dimension: SGD minus each other method.",
        (*PAIR, "Method", *_COMPARED),
        rows,
        labels=3,
        folded=True,
    )


def _fit(row: Any) -> tuple[str, str]:
    return interval(*row[["rmse", "rmse_low", "rmse_high"]]), fixed(row["r2"], 2)


def _difference(test: Any) -> tuple[str, str, str]:
    if math.isnan(test["difference"]):
        return BLANK, BLANK, BLANK
    ratio = BLANK
    if not math.isnan(test["log_ratio"]):
        estimate, low, high = (math.exp(test[f"log_ratio{end}"]) for end in ("", "_low", "_high"))
        ratio = interval(estimate, low, high)
    return (
        interval(test["difference"], test["low"], test["high"], sign="+"),
        ratio,
        p_value(test["p"]),
    )
