"""The table of contrasts: every word for every term, with as many shuffles as its q needs."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import pandas as pd

from countbridge._contrast.change import change_scores, ordinary_words
from countbridge._contrast.design import Term
from countbridge._contrast.measure import Measurement, measure
from countbridge._contrast.study import Study
from countbridge._io.progress import track
from countbridge._native.threads import map_in_threads
from countbridge._stats.corrections import false_discovery_rates

COLUMNS = ["word", "term", "distance", "low", "high", "change", "p", "q", "occurrences", "units"]

_ROUNDS = (199, 1_999, 19_999, 199_999)  # of shuffles
_FOR_ERRORS = 63  # shuffles of an ordinary word, whose p is not wanted
_ROUND_WORK, _ROW_WORK = 1e8, 2e8  # in shuffles times units: a second or two
_SETTLED = 10  # shuffles that did as well as the data
_LEAST_Q = 0.01


def contrast_table(study: Study, words: Sequence[str], threads: int) -> pd.DataFrame:
    """A row at the floor of p is shuffled ten times as often, if that is cheap or lowers q."""
    uses = len(study.design.terms) * sum(len(study.find(word)) + 10 for word in words)
    first = max(each for each in _ROUNDS[:3] if each * uses <= _ROUND_WORK or each < 200)
    found = _measure(study, dict.fromkeys(words, study.design.terms), first, threads)
    tested = sum(not row.note for row in found.values())
    for done, shuffles in pairwise(_ROUNDS):
        unsettled = [row for row in found.values() if row.p * (row.shuffles + 1) <= _SETTLED]
        is_cheap = shuffles * sum(row.units + 10 for row in unsettled) <= _ROUND_WORK
        if done >= first and (is_cheap or len(unsettled) * done * _LEAST_Q < tested):
            jobs: dict[str, list[Term]] = {}
            for row in (row for row in unsettled if row.units * shuffles <= _ROW_WORK):
                jobs.setdefault(row.word, []).append(row.term)
            found |= _measure(study, jobs, shuffles, threads)
    table = _frame(found.values())
    jobs = dict.fromkeys(ordinary_words(study), study.design.terms)
    ordinary = _frame(_measure(study, jobs, _FOR_ERRORS, threads).values())
    for term, rows in table.groupby("term"):
        table.loc[rows.index, "change"] = change_scores(rows, ordinary[ordinary["term"] == term])
    return table.assign(q=false_discovery_rates(table["p"]))[[*COLUMNS, "note"]]


def _frame(rows: Iterable[Measurement]) -> pd.DataFrame:
    return pd.DataFrame([vars(row) | {"term": row.term.name} for row in rows])


def _measure(
    study: Study, jobs: dict[str, list[Term]], shuffles: int, threads: int
) -> dict[tuple[str, Term], Measurement]:
    def measure_word(word: str) -> list[Measurement]:
        sample = study.sample(word)
        return [measure(study, word, sample, term, shuffles) for term in jobs[word]]

    results = map_in_threads(measure_word, jobs, threads)
    rows = chain.from_iterable(track(results, f"{shuffles:,} shuffles", len(jobs), "word"))
    return {(row.word, row.term): row for row in rows}
