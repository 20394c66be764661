"""Which way a word's meaning differs: each group's nearness to concepts, and its place on axes.

Style moves every word along an axis. So each difference between groups is tested twice: against
zero, and against the differences of the corpus's ordinary words, as an empirical null (Efron 2004).

A set of words is measured by the mean of its words' values, as in Garg et al. (2018).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from countbridge._contrast.concepts import Direction
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import MIN_UNITS
from countbridge._contrast.group_means import GroupRegression
from countbridge._contrast.table import MIN_ORDINARY, ordinary_words, stretch_inflation
from countbridge._contrast.word_sets import WordSets
from countbridge._io.progress import track
from countbridge._spaces.matching import examples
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


@dataclass(frozen=True, eq=False)
class _Word:
    """One word's scores, in the cells that have any."""

    model: GroupRegression
    scores: dict[int, _Scores]
    units: dict[int, NDArray[np.intp]]  # those that use the word, by cell


@dataclass(frozen=True, eq=False)
class _Subject:
    """What a table's row is about: the mean of some words, less that of others if there are any."""

    name: str
    sides: Sequence[Sequence[_Word]]
    notes: dict[int, str]  # by cell
    cells: set[int]  # that have a result

    @property
    def weighted(self) -> list[tuple[float, _Word]]:
        return [
            (sign / len(side), word)
            for sign, side in zip((1, -1), self.sides, strict=False)
            for word in side
        ]

    def units(self, cell: int) -> int:
        found = [word.units.get(cell, ()) for _, word in self.weighted]
        return len(np.unique(np.concatenate([(), *found])))


def similarity_table(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, concepts: Sequence[Direction]
) -> pd.DataFrame:
    """A row for each concept and group."""
    return _table(corpus, [_one_word(corpus, word, sample, concepts, "cosine")], concepts, "cosine")


def axis_table(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, axes: Sequence[Direction]
) -> pd.DataFrame:
    """A row for each axis and group."""
    return _table(corpus, [_one_word(corpus, word, sample, axes, "axis")], axes, "axis")


def set_table(
    corpus: EmbeddedCorpus, sets: WordSets, directions: Sequence[Direction], kind: str
) -> pd.DataFrame:
    """Make the table of the `kind` "axis" or "cosine", for each set and each difference of two."""
    subjects = []
    for name, words in sets.items():
        members = [
            _one_word(corpus, word, corpus.document_means(word), directions, kind)
            for word in track(words, "measuring a set", unit="word")
        ]
        subjects.append(_mean_of(name, members))
    differences = [_difference_of(*pair) for pair in combinations(subjects, 2)]
    return _table(corpus, differences + subjects, directions, kind)


def with_q(table: pd.DataFrame) -> pd.DataFrame:
    """Add the Benjamini–Hochberg adjusted p-values, over all the table's rows."""
    return table.assign(
        q=false_discovery_rates(table["p"]), excess_q=false_discovery_rates(table["excess_p"])
    )


def _one_word(
    corpus: EmbeddedCorpus,
    word: str,
    sample: DocumentMeans,
    directions: Sequence[Direction],
    kind: str,
) -> _Subject:
    cells = range(len(corpus.design.cell_names))
    notes = dict.fromkeys(cells, f"too few units: 0, of {MIN_UNITS} needed")
    if not len(sample.documents):
        return _Subject(word, [[]], notes, set())
    model, inflation = GroupRegression(corpus, sample), stretch_inflation(corpus, word, sample)
    vectors, scores, units = _vectors(directions), {}, {}
    for at, cell in enumerate(model.cells.tolist()):
        units[cell] = model.units_in(at)
        if isinstance(found := _scores(model, at, vectors, kind, inflation), str):
            notes[cell] = found
        else:
            notes[cell], scores[cell] = "", found
    return _Subject(word, [[_Word(model, scores, units)]], notes, set(scores))


def _mean_of(name: str, members: Sequence[_Subject]) -> _Subject:
    """Average the same words in every cell, so that no difference comes from a change of words.

    A cell is given up if it has results for under half as many words as the best cell.
    """
    counts = Counter(cell for member in members for cell in member.cells)
    cells = {cell for cell, count in counts.items() if 2 * count >= max(counts.values())}
    kept = [member for member in members if cells and cells <= member.cells]
    lost = [member.name for member in members if member not in kept]
    note = f"without {len(lost)} of its words, such as {examples(lost)}" if lost else ""
    cells = cells if kept else set()
    lack = "too few units use the set's words"
    notes = {cell: note if cell in cells else lack for cell in members[0].notes}
    return _Subject(name, [[word for each in kept for word in each.sides[0]]], notes, cells)


def _difference_of(first: _Subject, second: _Subject) -> _Subject:
    cells = first.cells & second.cells
    notes = {cell: "" if cell in cells else "one set has no result" for cell in first.notes}
    return _Subject(f"{first.name} − {second.name}", [*first.sides, *second.sides], notes, cells)


def _vectors(directions: Sequence[Direction]) -> _Floats:
    return np.array([direction.vector for direction in directions], np.float64)


def _table(
    corpus: EmbeddedCorpus, subjects: Sequence[_Subject], directions: Sequence[Direction], kind: str
) -> pd.DataFrame:
    table = pd.DataFrame(row for each in subjects for row in _rows(corpus, each, directions, kind))
    table["note"] = [corpus.with_merged_labels(note) for note in table["note"]]
    if kind == "axis":
        table, columns = table.rename(columns={"name": "axis", "value": "score"}), AXES
    else:
        occurrences = {concept.name: concept.occurrences for concept in directions}
        table["concept_occurrences"] = table["name"].map(occurrences)
        table, columns = table.rename(columns={"name": "concept", "value": "cosine"}), SIMILARITY
    parts = table.filter(["period", "within"])
    return with_q(table.reindex(columns=[*columns, *parts, *_EXCESS, *BAND]))


def _rows(
    corpus: EmbeddedCorpus, subject: _Subject, directions: Sequence[Direction], kind: str
) -> list[dict[str, object]]:
    """Return a row for each direction and cell, in that order."""
    design, names, rows = corpus.design, corpus.design.cell_names, []
    for cell, name in enumerate(names):
        reference = design.reference_cell(cell, subject.cells)
        common: dict[str, object] = {"word": subject.name, "group": name}
        common |= {"reference": names[reference], "units": subject.units(cell)}
        common |= design.cell_parts(cell) | {"note": subject.notes[cell]}
        figures: dict[str, _Floats] = {}
        if cell in subject.cells:
            figures = _level(subject, cell)
            if reference not in subject.cells:
                common["note"] = f"no difference, since {names[reference]} has no result"
            elif reference == cell:
                figures["difference"] = np.zeros(len(directions))
            else:
                ordinary = _ordinary_shifts(corpus, _vectors(directions), kind, reference).get(cell)
                figures |= _tests(subject, cell, reference, ordinary, kind)
        for at, direction in enumerate(directions):
            own = {column: values[at] for column, values in figures.items()}
            if not direction.vector.any():
                own = {"note": f"{direction.name} has no vector"}
            rows.append((at, {"name": direction.name, "p": math.nan} | common | own))
    return [row for _, row in sorted(rows, key=lambda each: each[0])]


def _scores(
    model: GroupRegression, cell: int, vectors: _Floats, kind: str, inflation: float = 1
) -> _Scores | str:
    """One cell's scores, or the reason why there are none."""
    if model.units[cell] < MIN_UNITS:
        return f"too few units: {model.units[cell]}, of {MIN_UNITS} needed"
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


def _estimate(
    subject: _Subject, cell: int, reference: int | None = None
) -> tuple[_Floats, _Floats, _Floats]:
    """Estimate a cell's values, or their difference from the reference's.

    Returns them with their standard errors and degrees of freedom. A unit's influences on all the
    words are summed before they are squared, so the errors allow for units that the words share.
    """
    values, influences, degrees, parts = [], [], [], []
    for weight, word in subject.weighted:
        own, base = word.scores[cell], None if reference is None else word.scores[reference]
        values.append(weight * (own.values - (base.values if base else 0)))
        influences.append(weight * (own.influences - (base.influences if base else 0)))
        degrees.append(word.model.degrees(own.cell, base.cell if base else None))
        parts.append(weight**2 * word.model.unit_variances(own.cell, base.cell if base else None))
    ids = np.concatenate([word.model.unit_ids for _, word in subject.weighted])
    units = np.unique(ids, return_inverse=True)[1]
    by_unit = np.array([np.bincount(units, column) for column in np.vstack(influences).T])
    # Welch–Satterthwaite takes the words to be independent. The effective number of units caps it.
    variances = np.array([np.sum(each**2, axis=0) + _TINY**2 for each in influences])
    pooled = variances.sum(axis=0) ** 2 / (1 / np.array(degrees) @ variances**2)
    sizes = np.bincount(units, np.concatenate(parts))
    cap = max(float(sizes.sum() ** 2 / (sizes @ sizes)) - 1, min(degrees))
    return np.sum(values, axis=0), np.linalg.norm(by_unit, axis=1) + _TINY, np.minimum(pooled, cap)


def _level(subject: _Subject, cell: int) -> dict[str, _Floats]:
    values, error, degrees = _estimate(subject, cell)
    margin, limit = stdtrit(degrees, 0.975) * error, len(subject.sides)
    low, high = (values - margin).clip(-limit), (values + margin).clip(max=limit)
    return {"value": values, "low": low, "high": high}


def _shift(model: GroupRegression, own: _Scores, reference: _Scores) -> _Shift:
    return _Shift(
        own.values - reference.values,
        np.linalg.norm(own.influences - reference.influences, axis=0) + _TINY,
        (own.length + reference.length) / 2,
        model.distance(own.cell, reference.cell),
    )


def _tests(
    subject: _Subject, cell: int, reference: int, ordinary: _Ordinary | None, kind: str
) -> dict[str, _Floats]:
    difference, error, degrees = _estimate(subject, cell, reference)
    margin, p = stdtrit(degrees, 0.975) * error, 2 * stdtr(degrees, -np.abs(difference) / error)
    figures = {
        "difference": difference,
        "p": p,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
    }
    if ordinary is None:
        return figures
    # Related words shift together, so a set is taken to vary as much as one ordinary word.
    shifts = [
        [_shift(word.model, word.scores[cell], word.scores[reference]) for word in side]
        for side in subject.sides
    ]
    scales = np.array([np.mean([1 / shift.length for shift in side]) for side in shifts])
    median = ordinary.median * scales[0] - ordinary.median * scales[1:].sum()
    variance = ordinary.variance * (scales @ scales)
    distance = max(np.mean([shift.distance for shift in side]) for side in shifts)
    # A word that lags behind the ordinary ones, or that has hardly moved, does not stand out.
    lags = (difference * median > 0) & (np.abs(difference) < np.abs(median))
    has_moved = distance >= _MIN_DISTANCE_RATIO[kind] * ordinary.distance
    excess, total = np.abs(difference - median) * (has_moved & ~lags), error**2 + variance
    pooled = total**2 / (error**4 / degrees + variance**2 / _SPREAD_DEGREES)  # Welch–Satterthwaite
    start = sum(weight * word.scores[reference].values for weight, word in subject.weighted)
    centre, reach, limit = start + median, Z_95 * np.sqrt(variance), len(subject.sides)
    return figures | {
        "ordinary": median,
        "excess_p": np.maximum(2 * stdtr(pooled, -excess / np.sqrt(total)), p),
        "band_low": (centre - reach).clip(-limit, limit),
        "band_high": (centre + reach).clip(-limit, limit),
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
