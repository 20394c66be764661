"""The tables of benchmark scores."""

import math
from typing import Any

import pandas as pd

from countbridge._report.blocks import Table
from countbridge._report.numbers import fixed, interval
from countbridge._studies.bollegala.paper import title
from countbridge._studies.bollegala.study import Study, only, where

_METRICS = {"spearman": "Spearman", "cosadd": "CosAdd", "cosmul": "CosMul", "maxdiff": "MaxDiff"}
_SETTINGS = {"in_sample": "in-sample", "held_out": "held out"}


def scores(study: Study, target: str) -> Table:
    """Every source at its chosen passes. A table without rows if nothing is covered."""
    of_target = where(study.benchmarks, target=target)
    chosen = of_target[of_target["chosen"].astype(bool)]
    rows = []
    for original in where(of_target, setting="original").to_dict("records"):
        same = where(chosen, benchmark=original["benchmark"], metric=original["metric"])
        rows.append(
            (
                original["benchmark"],
                _METRICS[original["metric"]],
                f"{original['covered']:,} of {original['total']:,}",
                interval(original["score"], original["low"], original["high"]),
                *(
                    _marked(only(same, source=source, setting=setting))
                    for source in study.sources
                    for setting in _SETTINGS
                ),
            )
        )
    return Table(
        f"Scores of {title(target)}, and of its predictions at each pair's chosen passes.",
        ("Benchmark", "Metric", "covered", "original", *[*_SETTINGS.values()] * len(study.sources)),
        rows if of_target["score"].notna().any() else [],
        labels=2,
        spans=(("", 4), *((f"From {title(source)}", 2) for source in study.sources)),
        note="Brackets are a 95% bootstrap interval over items. A star marks a score whose paired "
        "95% interval against the original leaves out 0.",
    )


def unavailable(availability: pd.DataFrame) -> Table:
    """The benchmarks that this run lacks."""
    missing = availability[~availability["available"].astype(bool)]
    return Table(
        "Benchmarks that could not be had. The next run picks each up once it is there.",
        ("Benchmark", "How to supply it"),
        [(row.benchmark, str(row.note)) for row in missing.itertuples()],
        labels=2,
    )


def _marked(row: Any) -> str:
    if math.isnan(row["score"]):
        return fixed(row["score"])
    differs = row["delta_low"] > 0 or row["delta_high"] < 0
    return "*" * int(differs) + fixed(row["score"])
