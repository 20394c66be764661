"""The step that writes benchmarks.tsv, with intervals and paired tests against the original."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from countbridge._evaluation.bootstrap import compare_scores, score_interval
from countbridge._evaluation.scored import Scored
from countbridge._pipeline.pair import pair_of
from countbridge._progress import track
from countbridge._storage.scores import read_scores
from countbridge._storage.tables import write_table

_COLUMNS = (
    "source target setting passes chosen benchmark metric score covered total low high "
    "delta delta_low delta_high p"
)


def write_score_table(originals: Sequence[str], pairs: Sequence[str], out: str, seed: int) -> None:
    original = {Path(path).name: read_scores(path)["original"] for path in originals}
    rows = [
        ("none", target, "original", 0, False, *_described(scored, seed), None, None, None, None)
        for target, results in original.items()
        for scored in results
    ]
    for path in track(pairs, "intervals", unit="pair"):
        source, target = map(str, pair_of(path).values())
        for name, results in read_scores(path).items():
            setting, passes, *chosen = name.split("/")
            for scored, reference in zip(results, original[target], strict=True):
                change = compare_scores(scored, reference, seed=seed)
                place = (source, target, setting, int(passes), bool(chosen))
                paired = (change.difference, change.low, change.high, change.p)
                rows.append((*place, *_described(scored, seed), *paired))
    write_table(out, pd.DataFrame(rows, columns=_COLUMNS.split()))


def _described(scored: Scored, seed: int) -> tuple[object, ...]:
    interval = score_interval(scored, seed=seed)
    counts = (scored.covered, scored.total)
    return (scored.benchmark, scored.metric, scored.score, *counts, interval.low, interval.high)
