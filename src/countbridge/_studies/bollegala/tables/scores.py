"""benchmarks.tsv: every score with its interval, and paired tests against the original vectors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple

import pandas as pd

from countbridge._benchmarks.intervals import compare_scores, score_interval
from countbridge._benchmarks.scored import Scored
from countbridge._studies.bollegala.paper import Pair

_COLUMNS = (
    "source target setting passes chosen benchmark metric score covered total low high "
    "delta delta_low delta_high p"
)


def score_table(
    originals: Mapping[str, Sequence[Scored]],
    predicted: Iterable[tuple[Pair, Mapping[str, Sequence[Scored]]]],
    seed: int,
) -> pd.DataFrame:
    """`originals` are by target. A pair's are by `setting/passes`, plus `/chosen` if tuned."""
    rows = [
        ("none", target, "original", 0, False, *_described(scored, seed), None, None, None, None)
        for target, results in originals.items()
        for scored in results
    ]
    for (source, target), scores in predicted:
        for name, results in scores.items():
            setting, passes, *chosen = name.split("/")
            for scored, reference in zip(results, originals[target], strict=True):
                place = (source, target, setting, int(passes), bool(chosen))
                paired = astuple(compare_scores(scored, reference, seed=seed))
                rows.append((*place, *_described(scored, seed), *paired))
    return pd.DataFrame(rows, columns=_COLUMNS.split())


def _described(scored: Scored, seed: int) -> tuple[object, ...]:
    interval = score_interval(scored, seed=seed)
    counts = (scored.covered, scored.total)
    return (scored.benchmark, scored.metric, scored.score, *counts, interval.low, interval.high)
