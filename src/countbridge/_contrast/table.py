"""The table of contrasts: every word for every term."""

from collections.abc import Mapping, Sequence
from itertools import chain

import pandas as pd

from countbridge._contrast.measure import Measurement, measure
from countbridge._contrast.ordinary import (
    change_scores,
    excess_test,
    inflation_limit,
    ordinary_words,
)
from countbridge._contrast.study import Study
from countbridge._io.progress import track
from countbridge._native.threads import map_in_threads
from countbridge._stats.corrections import false_discovery_rates

COLUMNS = [
    *("word", "term", "distance", "low", "high", "change", "p", "q", "occurrences", "units"),
    *("note", "ordinary", "excess_p", "excess_q"),
]

_FOR_ERRORS = 63  # shuffles of an ordinary word, whose p is not wanted


def contrast_table(study: Study, words: Sequence[str], threads: int) -> pd.DataFrame:
    """Of a row's values, only `q` and `excess_q` depend on the other words."""
    names = [term.name for term in study.design.terms]
    measured = _measure(study, ordinary_words(study), _FOR_ERRORS, dict.fromkeys(names, 1), threads)
    measured = measured.dropna(subset="distance")
    ordinary = {name: measured[measured["term"] == name] for name in names}
    limits = {name: inflation_limit(rows) for name, rows in ordinary.items()}
    table = _measure(study, words, None, limits, threads)
    for term, rows in table.groupby("term"):
        table.loc[rows.index, "change"] = change_scores(rows, ordinary[term])
        table.loc[rows.index, ["ordinary", "excess_p"]] = excess_test(rows, ordinary[term])
    table["q"], table["excess_q"] = (false_discovery_rates(table[p]) for p in ("p", "excess_p"))
    return table[COLUMNS]


def _measure(
    study: Study,
    words: Sequence[str],
    shuffles: int | None,
    inflation_limits: Mapping[str, float],
    threads: int,
) -> pd.DataFrame:
    def measure_word(word: str) -> list[Measurement]:
        sample = study.sample(word)
        return [
            measure(study, word, sample, term, shuffles, inflation_limits[term.name])
            for term in study.design.terms
        ]

    label = "ordinary words" if shuffles else "testing"
    results = track(map_in_threads(measure_word, words, threads), label, len(words), "word")
    rows = chain.from_iterable(results)
    return pd.DataFrame([vars(row) | {"term": row.term.name} for row in rows])
