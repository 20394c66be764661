"""The table of contrasts: every word for every term."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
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

_FOR_ERRORS = 63  # shuffles where no p is wanted
_TOO_FEW_STRETCHES = "no test, since its uses lie in too few stretches of the text; see --unit line"


def contrast_table(study: Study, words: Sequence[str], threads: int) -> pd.DataFrame:
    """Of a row's values, only `q` and `excess_q` depend on the other words."""
    table = _compared(study, words, None, threads)
    if study.design.has_stretches:
        # Single lines serve no test. But they rank words better, and always give a distance.
        lines = np.arange(len(study.design.units))
        by_line = replace(study, design=replace(study.design, units=lines, has_stretches=False))
        finer = _compared(by_line, words, _FOR_ERRORS, threads)
        is_untested = table["distance"].isna() & finer["distance"].notna()
        table["change"], table["distance"] = (
            finer["change"],
            table["distance"].fillna(finer["distance"]),
        )
        table.loc[is_untested, "note"] = _TOO_FEW_STRETCHES
    table["q"], table["excess_q"] = (false_discovery_rates(table[p]) for p in ("p", "excess_p"))
    return table[COLUMNS]


def _compared(
    study: Study, words: Sequence[str], shuffles: int | None, threads: int
) -> pd.DataFrame:
    """The words' measurements, each set against the ordinary words'."""
    names = [term.name for term in study.design.terms]
    measured = _measure(study, ordinary_words(study), _FOR_ERRORS, dict.fromkeys(names, 1), threads)
    measured = measured.dropna(subset="distance")
    ordinary = {name: measured[measured["term"] == name] for name in names}
    limits = {name: inflation_limit(rows) for name, rows in ordinary.items()}
    table = _measure(study, words, shuffles, limits, threads)
    for term, rows in table.groupby("term"):
        table.loc[rows.index, "change"] = change_scores(rows, ordinary[term])
        table.loc[rows.index, ["ordinary", "excess_p"]] = excess_test(rows, ordinary[term])
    return table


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

    label = "measuring" if shuffles else "testing"
    results = track(map_in_threads(measure_word, words, threads), label, len(words), "word")
    rows = chain.from_iterable(results)
    return pd.DataFrame([vars(row) | {"term": row.term.name} for row in rows])
