"""Benchmark results with their per-item outcomes, for any number of named spaces."""

from collections.abc import Mapping, Sequence

import numpy as np

from countbridge._evaluation.scored import Scored
from countbridge._storage.atomic import StrPath
from countbridge._storage.folders import Format, read_folder, write_folder

SCORES = Format("scores", 1)


def write_scores(path: StrPath, scores: Mapping[str, Sequence[Scored]]) -> None:
    """The arrays of all results are joined end to end, in the order of the index."""
    results = [scored for each in scores.values() for scored in each]
    golds = [scored.gold for scored in results if scored.gold is not None]
    index = {
        space: [[s.benchmark, s.metric, s.total, s.covered, s.gold is not None] for s in each]
        for space, each in scores.items()
    }
    with write_folder(path, SCORES) as folder:
        folder.json("index", index)
        folder.array("items", np.concatenate([np.zeros(0, np.int64), *(s.items for s in results)]))
        folder.array("values", np.concatenate([np.zeros(0), *(s.values for s in results)]))
        folder.array("gold", np.concatenate([np.zeros(0), *golds]))


def read_scores(path: StrPath) -> dict[str, list[Scored]]:
    folder = read_folder(path, SCORES)
    items, values, golds = (np.array(folder.array(name)) for name in ("items", "values", "gold"))
    scores: dict[str, list[Scored]] = {}
    for space, entries in folder.json("index").items():
        scores[space] = []
        for benchmark, metric, total, covered, has_gold in entries:
            gold, golds = (golds[:covered], golds[covered:]) if has_gold else (None, golds)
            scored = Scored(benchmark, metric, total, items[:covered], values[:covered], gold)
            scores[space].append(scored)
            items, values = items[covered:], values[covered:]
    return scores
