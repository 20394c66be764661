"""Which way a word's meaning differs: each group's nearness to concepts, and its place on axes.

Style moves every word along an axis. So each difference between groups is tested twice: against
zero, and against the differences of the corpus's ordinary words, as an empirical null (Efron 2004).
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from countbridge._contrast.concepts import Direction
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import FEWEST_UNITS
from countbridge._contrast.group_means import GroupRegression
from countbridge._contrast.table import MIN_ORDINARY, ordinary_words, stretch_inflation
from countbridge._io.progress import track
from countbridge._stats.corrections import Z_95, false_discovery_rates

_COMMON = "low high difference p q difference_low difference_high reference units note"
SIMILARITY = ["word", "group", "concept", "cosine", *_COMMON.split(), "concept_occurrences"]
AXES = ["word", "group", "score", *_COMMON.split(), "axis"]
# For figures only: the range in which 95% of ordinary words would lie, had they started as this one
BAND = ["band_low", "band_high"]

_EXCESS = ["ordinary", "excess_p", "excess_q"]
_TINY = 1e-9
_SPREAD_QUANTILE = 0.9  # ordinary words' shifts have heavy tails, which the median would miss
_SPREAD_DEGREES = 70  # of freedom, in a robust variance of 200 words
# Of the median sampling variance. Noise can hide so much spread, and the commonest words, whose
# errors are tiny, would then pass the test.
_MIN_SPREAD = 0.2
# How far a word must have moved in all directions together, over the ordinary words' median. Style
# alone turns a function word's short mean vector, so a cosine needs more.
_MIN_DISTANCE_RATIO = {"axis": 1.25, "cosine": 2}

_Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class _Scores:
    """One cell's values along each direction."""

    cell: int  # its place in the regression
    values: _Floats
    influences: _Floats  # units by directions
    length: float  # of the mean vector, if the values are cosines, and otherwise 1


@dataclass(frozen=True, eq=False)
class _Shift:
    """One word's difference between a cell and its reference, along each direction."""

    difference: _Floats
    error: _Floats
    length: float  # the same shift turns a short vector further, so words are compared times this
    distance: float  # squared, in all directions together


@dataclass(frozen=True, eq=False)
class _Ordinary:
    """The ordinary words' shifts in one cell, each times its `length`."""

    median: _Floats
    variance: _Floats  # beyond their sampling errors
    distance: float  # their median


def similarity_table(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, concepts: Sequence[Direction]
) -> pd.DataFrame:
    """A row for each concept and group."""
    table = _table(corpus, word, sample, concepts, "cosine")
    occurrences = {concept.name: concept.occurrences for concept in concepts}
    table["concept_occurrences"] = table["name"].map(occurrences)
    return _in_order(table.rename(columns={"name": "concept", "value": "cosine"}), SIMILARITY)


def axis_table(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, axes: Sequence[Direction]
) -> pd.DataFrame:
    """A row for each axis and group."""
    table = _table(corpus, word, sample, axes, "axis")
    return _in_order(table.rename(columns={"name": "axis", "value": "score"}), AXES)


def with_q(table: pd.DataFrame) -> pd.DataFrame:
    """Add the Benjamini–Hochberg adjusted p-values, over all the table's rows."""
    return table.assign(
        q=false_discovery_rates(table["p"]), excess_q=false_discovery_rates(table["excess_p"])
    )


def _in_order(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    parts = table.filter(["period", "within"])
    return with_q(table.reindex(columns=[*columns, *parts, *_EXCESS, *BAND]))


def _table(
    corpus: EmbeddedCorpus,
    word: str,
    sample: DocumentMeans,
    directions: Sequence[Direction],
    kind: str,
) -> pd.DataFrame:
    design, names = corpus.design, corpus.design.cell_names
    notes = [f"too few units: 0, of {FEWEST_UNITS} needed"] * len(names)
    units, scores = np.zeros(len(names), int), {}
    vectors = np.array([direction.vector for direction in directions], np.float64)
    if len(sample.documents):
        model = GroupRegression(corpus, sample)
        inflation, units[model.cells] = stretch_inflation(corpus, word, sample), model.units
        for at, cell in enumerate(model.cells):
            found = _scores(model, at, vectors, kind, inflation)
            if isinstance(found, str):
                notes[cell] = found
            else:
                notes[cell], scores[cell] = "", found

    rows = []
    for cell, name in enumerate(names):
        reference = design.reference_cell(cell, scores)
        common = {"word": word, "group": name, "reference": names[reference], "units": units[cell]}
        common |= design.cell_parts(cell) | {"note": notes[cell]}
        figures: dict[str, _Floats] = {}
        if cell in scores:
            figures = _level(model, scores[cell])
            if reference not in scores:
                common["note"] = f"no difference, since {names[reference]} has no result"
            elif reference == cell:
                figures["difference"] = np.zeros(len(directions))
            else:
                ordinary = _ordinary_shifts(corpus, vectors, kind, reference).get(cell)
                figures |= _tests(model, scores[cell], scores[reference], ordinary, kind)
        for at, direction in enumerate(directions):
            own = {column: values[at] for column, values in figures.items()}
            if not direction.vector.any():
                own = {"note": f"{direction.name} has no vector"}
            rows.append((at, {"name": direction.name, "p": math.nan} | common | own))
    table = pd.DataFrame(row for _, row in sorted(rows, key=lambda each: each[0]))
    return table.assign(note=[corpus.with_merged_labels(note) for note in table["note"]])


def _scores(
    model: GroupRegression, cell: int, vectors: _Floats, kind: str, inflation: float = 1
) -> _Scores | str:
    """One cell's scores, or the reason why there are none."""
    if model.units[cell] < FEWEST_UNITS:
        return f"too few units: {model.units[cell]}, of {FEWEST_UNITS} needed"
    if not model.is_estimable[cell]:
        return "the group cannot be told from the controls"
    mean, pulls, squared = model.means[cell], model.influences(cell), 1.0
    values, influences = vectors @ mean, pulls @ vectors.T
    if kind == "cosine":
        # Noise lengthens a small group's mean, and would lower all its cosines.
        if (squared := mean @ mean - np.sum(pulls**2)) <= _TINY:
            return "its few uses differ too much to give a direction"
        values /= np.sqrt(squared)
        lengthening = pulls @ mean / squared
        influences = influences / np.sqrt(squared) - np.outer(lengthening, values)
    return _Scores(cell, values.clip(-1, 1), influences * np.sqrt(inflation), math.sqrt(squared))


def _level(model: GroupRegression, own: _Scores) -> dict[str, _Floats]:
    margin = stdtrit(model.degrees(own.cell), 0.975) * np.linalg.norm(own.influences, axis=0)
    low, high = (own.values - margin).clip(-1), (own.values + margin).clip(max=1)
    return {"value": own.values, "low": low, "high": high}


def _shift(model: GroupRegression, own: _Scores, reference: _Scores) -> _Shift:
    return _Shift(
        own.values - reference.values,
        np.linalg.norm(own.influences - reference.influences, axis=0) + _TINY,
        (own.length + reference.length) / 2,
        model.distance(own.cell, reference.cell),
    )


def _tests(
    model: GroupRegression, own: _Scores, reference: _Scores, ordinary: _Ordinary | None, kind: str
) -> dict[str, _Floats]:
    shift, degrees = _shift(model, own, reference), model.degrees(own.cell, reference.cell)
    difference, error = shift.difference, shift.error
    margin, p = stdtrit(degrees, 0.975) * error, 2 * stdtr(degrees, -np.abs(difference) / error)
    figures = {
        "difference": difference,
        "p": p,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
    }
    if ordinary is None:
        return figures
    median, variance = ordinary.median / shift.length, ordinary.variance / shift.length**2
    # A word that lags behind the ordinary ones, or that has hardly moved, does not stand out.
    lags = (difference * median > 0) & (np.abs(difference) < np.abs(median))
    has_moved = shift.distance >= _MIN_DISTANCE_RATIO[kind] * ordinary.distance
    excess, total = np.abs(difference - median) * (has_moved & ~lags), error**2 + variance
    pooled = total**2 / (error**4 / degrees + variance**2 / _SPREAD_DEGREES)  # Welch–Satterthwaite
    centre, reach = reference.values + median, Z_95 * np.sqrt(variance)
    return figures | {
        "ordinary": median,
        "excess_p": np.maximum(2 * stdtr(pooled, -excess / np.sqrt(total)), p),
        "band_low": (centre - reach).clip(-1, 1),
        "band_high": (centre + reach).clip(-1, 1),
    }


def _ordinary_shifts(
    corpus: EmbeddedCorpus, vectors: _Floats, kind: str, reference: int
) -> dict[int, _Ordinary]:
    """For each cell in which enough ordinary words can be compared with this reference cell."""
    if (key := (vectors.tobytes(), kind, reference)) not in corpus.ordinary_shifts:
        shifts, groups = defaultdict(list), len(corpus.design.group_names)
        for word in track(ordinary_words(corpus), "measuring ordinary words", unit="word"):
            if len((sample := corpus.document_means(word)).documents):
                model = GroupRegression(corpus, sample)
                scores = {
                    cell: found
                    for at, cell in enumerate(model.cells)
                    if cell // groups == reference // groups
                    and not isinstance(found := _scores(model, at, vectors, kind), str)
                }
                for cell in scores.keys() - {reference} if reference in scores else ():
                    shifts[cell].append(_shift(model, scores[cell], scores[reference]))
        corpus.ordinary_shifts[key] = {
            cell: _summary(found) for cell, found in shifts.items() if len(found) >= MIN_ORDINARY
        }
    return dict(corpus.ordinary_shifts[key])


def _summary(shifts: list[_Shift]) -> _Ordinary:
    differences = np.array([each.difference * each.length for each in shifts])
    noise = np.array([each.error * each.length for each in shifts]) ** 2
    median = np.median(differences, axis=0)
    # The variance to add to each word's own, so that the quantile's share lie within its limits
    needed = ((differences - median) / ndtri((1 + _SPREAD_QUANTILE) / 2)) ** 2 - noise
    variance = np.maximum(
        np.quantile(needed, _SPREAD_QUANTILE, axis=0), _MIN_SPREAD * np.median(noise, axis=0)
    )
    return _Ordinary(median, variance, float(np.median([each.distance for each in shifts])))
