"""The direction of a semantic difference: similarity to concepts, and scores on semantic axes.

A word is measured in each cell of the design, which is one group within one stratum. Its shift is
the difference between its value in a cell and in the reference cell. Standard errors are clustered
by unit, an independent source of text such as a speaker.

Differences in style move every word along an axis. Each shift is therefore tested twice: against
zero, and against the shifts of the baseline words. These are a sample of the corpus's common words,
and form an empirical null (Efron 2004). The column `ordinary` holds their median shift, and
`excess_p` is the second test's p-value.

A word set is measured by the mean of its words' values, as in Garg et al. (2018).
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
from countbridge._contrast.table import MIN_BASELINE_WORDS, block_inflation, select_baseline_words
from countbridge._contrast.word_sets import WordSets
from countbridge._io.progress import track
from countbridge._spaces.matching import format_examples
from countbridge._stats.corrections import Z_95, benjamini_hochberg

_SHARED_COLUMNS = "low high difference p q difference_low difference_high reference units note"
SIMILARITY_COLUMNS = [
    "word",
    "group",
    "concept",
    "cosine",
    *_SHARED_COLUMNS.split(),
    "concept_occurrences",
]
AXIS_COLUMNS = ["word", "group", "score", *_SHARED_COLUMNS.split(), "axis"]
# The band that figures draw: the range in which 95% of baseline words would lie, if they started
# from this word's value in the reference group. These columns are not saved.
BAND_COLUMNS = ["band_low", "band_high"]

_BASELINE_COLUMNS = ["ordinary", "excess_p", "excess_q"]
_TINY = 1e-9
# The variance of the baseline words' shifts is estimated from this quantile of their deviations.
# The shifts have heavy tails, which the median deviation would miss.
_SPREAD_QUANTILE = 0.9
_BASELINE_DEGREES_OF_FREEDOM = 70  # effective degrees of freedom of a robust variance of 200 words
# A floor on the variance between baseline words, relative to their median sampling variance.
# Sampling noise can hide a variance of this size. Frequent words, whose standard errors are tiny,
# would then exceed the baseline too easily.
_MIN_RELATIVE_VARIANCE = 0.2
# To exceed the baseline, a word's distance over all dimensions must be at least this multiple of
# the baseline words' median distance. Cosines need a higher ratio, because a function word's mean
# vector has a small norm, so style alone can rotate it.
_MIN_DISTANCE_RATIO = {"axis": 1.25, "cosine": 2}

_Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class _Scores:
    """One cell's cosines or axis scores, with one value per direction."""

    position: int  # the cell's index in `GroupRegression.cells`
    values: _Floats
    influences: _Floats  # each unit's influence on `values`, with shape (units, directions)
    norm: float  # the mean vector's norm for cosines, and 1 for axis scores


@dataclass(frozen=True, eq=False)
class _Shift:
    """One word's difference between a cell and its reference, along each direction."""

    difference: _Floats
    error: _Floats  # the standard error of `difference`
    # The mean of the two cells' `_Scores.norm`. The same displacement rotates a vector further if
    # its norm is small, so differences are multiplied by this norm before words are compared.
    norm: float
    distance: float  # squared distance between the mean vectors, over all dimensions


@dataclass(frozen=True, eq=False)
class _Baseline:
    """The empirical null of one cell, from the baseline words' shifts times their `norm`."""

    median: _Floats
    variance: _Floats  # between words, net of sampling error
    distance: float  # the median of the baseline words' `_Shift.distance`


@dataclass(frozen=True, eq=False)
class _ScoredWord:
    """One word's regression, and its scores in each cell that has a result."""

    model: GroupRegression
    scores: dict[int, _Scores]
    units: dict[int, NDArray[np.intp]]  # ids of the units that use the word, by cell


@dataclass(frozen=True, eq=False)
class _Subject:
    """What a table row measures: a word, a word set, or the difference between two sets.

    Its value is the mean of the words in `sides[0]`, minus the mean of `sides[1]` if present.
    """

    name: str
    sides: Sequence[Sequence[_ScoredWord]]
    notes: dict[int, str]  # by cell
    cells: set[int]  # the cells that have a result

    @property
    def weighted_words(self) -> list[tuple[float, _ScoredWord]]:
        """Each word with its signed weight in the subject's value."""
        return [
            (sign / len(side), word)
            for sign, side in zip((1, -1), self.sides, strict=False)
            for word in side
        ]

    def count_units(self, cell: int) -> int:
        """Count the distinct units that use any of the words in this cell."""
        unit_ids = [word.units.get(cell, ()) for _, word in self.weighted_words]
        return len(np.unique(np.concatenate([(), *unit_ids])))


def similarity_table(
    corpus: EmbeddedCorpus, word: str, word_means: DocumentMeans, concepts: Sequence[Direction]
) -> pd.DataFrame:
    """Tabulate a word's cosine similarities, with one row per concept and group."""
    return _build_table(
        corpus, [_score_word(corpus, word, word_means, concepts, "cosine")], concepts, "cosine"
    )


def axis_table(
    corpus: EmbeddedCorpus, word: str, word_means: DocumentMeans, axes: Sequence[Direction]
) -> pd.DataFrame:
    """Tabulate a word's axis scores, with one row per axis and group."""
    return _build_table(corpus, [_score_word(corpus, word, word_means, axes, "axis")], axes, "axis")


def set_table(
    corpus: EmbeddedCorpus, sets: WordSets, directions: Sequence[Direction], kind: str
) -> pd.DataFrame:
    """Tabulate each word set, and the difference between each pair of sets.

    `kind` is "axis" for axis scores, or "cosine" for similarities to concepts.
    """
    subjects = []
    for name, words in sets.items():
        members = [
            _score_word(corpus, word, corpus.document_means(word), directions, kind)
            for word in track(words, "measuring a word set", unit="word")
        ]
        subjects.append(_average_words(name, members))
    differences = [_subtract_sets(*pair) for pair in combinations(subjects, 2)]
    return _build_table(corpus, differences + subjects, directions, kind)


def add_q_values(table: pd.DataFrame) -> pd.DataFrame:
    """Add `q` and `excess_q`, the Benjamini-Hochberg adjusted p-values over all rows."""
    return table.assign(
        q=benjamini_hochberg(table["p"]), excess_q=benjamini_hochberg(table["excess_p"])
    )


def _score_word(
    corpus: EmbeddedCorpus,
    word: str,
    word_means: DocumentMeans,
    directions: Sequence[Direction],
    kind: str,
) -> _Subject:
    """Score one word in every cell, and record a note for each cell that has no result."""
    cells = range(len(corpus.design.cell_names))
    notes = dict.fromkeys(cells, f"too few units: 0 (minimum {MIN_UNITS})")
    if not len(word_means.documents):
        return _Subject(word, [[]], notes, set())
    model, inflation = (
        GroupRegression(corpus, word_means),
        block_inflation(corpus, word, word_means),
    )
    vectors, scores, units = _stack_directions(directions), {}, {}
    for position, cell in enumerate(model.cells.tolist()):
        units[cell] = model.units_in(position)
        if isinstance(result := _score_cell(model, position, vectors, kind, inflation), str):
            notes[cell] = result
        else:
            notes[cell], scores[cell] = "", result
    return _Subject(word, [[_ScoredWord(model, scores, units)]], notes, set(scores))


def _average_words(name: str, members: Sequence[_Subject]) -> _Subject:
    """Combine words into a set, using the same words in every cell.

    Otherwise two cells could differ merely because they average different words. First, a cell is
    dropped if it has results for fewer than half as many words as the best-covered cell. Then a
    word is dropped unless it has a result in every remaining cell.
    """
    counts = Counter(cell for member in members for cell in member.cells)
    cells = {cell for cell, count in counts.items() if 2 * count >= max(counts.values())}
    kept = [member for member in members if cells and cells <= member.cells]
    dropped = [member.name for member in members if member not in kept]
    note = (
        f"excludes {len(dropped)} of its words, such as {format_examples(dropped)}"
        if dropped
        else ""
    )
    cells = cells if kept else set()
    no_result_note = "too few units use the set's words"
    notes = {cell: note if cell in cells else no_result_note for cell in members[0].notes}
    return _Subject(name, [[word for member in kept for word in member.sides[0]]], notes, cells)


def _subtract_sets(first: _Subject, second: _Subject) -> _Subject:
    cells = first.cells & second.cells
    notes = {cell: "" if cell in cells else "one set has no result" for cell in first.notes}
    return _Subject(f"{first.name} − {second.name}", [*first.sides, *second.sides], notes, cells)


def _stack_directions(directions: Sequence[Direction]) -> _Floats:
    return np.array([direction.vector for direction in directions], np.float64)


def _build_table(
    corpus: EmbeddedCorpus, subjects: Sequence[_Subject], directions: Sequence[Direction], kind: str
) -> pd.DataFrame:
    table = pd.DataFrame(
        row for subject in subjects for row in _build_rows(corpus, subject, directions, kind)
    )
    table["note"] = [corpus.append_merged_labels(note) for note in table["note"]]
    if kind == "axis":
        table, columns = table.rename(columns={"name": "axis", "value": "score"}), AXIS_COLUMNS
    else:
        occurrences = {concept.name: concept.occurrences for concept in directions}
        table["concept_occurrences"] = table["name"].map(occurrences)
        table, columns = (
            table.rename(columns={"name": "concept", "value": "cosine"}),
            SIMILARITY_COLUMNS,
        )
    cell_columns = table.filter(["period", "within"])
    return add_q_values(
        table.reindex(columns=[*columns, *cell_columns, *_BASELINE_COLUMNS, *BAND_COLUMNS])
    )


def _build_rows(
    corpus: EmbeddedCorpus, subject: _Subject, directions: Sequence[Direction], kind: str
) -> list[dict[str, object]]:
    """Return one row per direction and cell, ordered by direction and then by cell."""
    design, names, rows = corpus.design, corpus.design.cell_names, []
    for cell, name in enumerate(names):
        reference = design.reference_cell(cell, subject.cells)
        cell_entries: dict[str, object] = {"word": subject.name, "group": name}
        cell_entries |= {"reference": names[reference], "units": subject.count_units(cell)}
        cell_entries |= design.cell_columns(cell) | {"note": subject.notes[cell]}
        statistics: dict[str, _Floats] = {}
        if cell in subject.cells:
            statistics = _estimate_with_interval(subject, cell)
            if reference not in subject.cells:
                cell_entries["note"] = f"not compared: {names[reference]} has no result"
            elif reference == cell:
                statistics["difference"] = np.zeros(len(directions))
            else:
                baseline = _measure_baseline_shifts(
                    corpus, _stack_directions(directions), kind, reference
                ).get(cell)
                statistics |= _test_difference(subject, cell, reference, baseline, kind)
        for i, direction in enumerate(directions):
            entries = {column: values[i] for column, values in statistics.items()}
            if not direction.vector.any():
                entries = {"note": f"{direction.name} has no vector"}
            rows.append((i, {"name": direction.name, "p": math.nan} | cell_entries | entries))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def _score_cell(
    model: GroupRegression, position: int, vectors: _Floats, kind: str, inflation: float = 1
) -> _Scores | str:
    """Return one cell's scores, or a note that explains why it has none."""
    if model.n_units[position] < MIN_UNITS:
        return f"too few units: {model.n_units[position]} (minimum {MIN_UNITS})"
    if not model.is_estimable[position]:
        return "the group is collinear with the controls"
    mean, mean_influences, squared_norm = model.means[position], model.influences(position), 1.0
    values, influences = vectors @ mean, mean_influences @ vectors.T
    if kind == "cosine":
        # Noise inflates the norm of a small group's mean, which would attenuate its cosines.
        if (squared_norm := mean @ mean - np.sum(mean_influences**2)) <= _TINY:
            return "the occurrences are too few and too varied to estimate a direction"
        values /= np.sqrt(squared_norm)
        # Delta method for the ratio of the projection to the norm.
        norm_influences = mean_influences @ mean / squared_norm
        influences = influences / np.sqrt(squared_norm) - np.outer(norm_influences, values)
    return _Scores(
        position, values.clip(-1, 1), influences * np.sqrt(inflation), math.sqrt(squared_norm)
    )


def _estimate(
    subject: _Subject, cell: int, reference: int | None = None
) -> tuple[_Floats, _Floats, _Floats]:
    """Estimate a cell's values, or their difference from those of `reference`.

    Returns the estimates, their standard errors and their degrees of freedom. A unit's influences
    are summed over the words before squaring, so the errors account for units that words share.
    """
    values, influences, degrees, unit_variances = [], [], [], []
    for weight, word in subject.weighted_words:
        scores, base = word.scores[cell], None if reference is None else word.scores[reference]
        values.append(weight * (scores.values - (base.values if base else 0)))
        influences.append(weight * (scores.influences - (base.influences if base else 0)))
        degrees.append(
            word.model.degrees_of_freedom(scores.position, base.position if base else None)
        )
        unit_variances.append(
            weight**2 * word.model.unit_variances(scores.position, base.position if base else None)
        )
    ids = np.concatenate([word.model.unit_ids for _, word in subject.weighted_words])
    units = np.unique(ids, return_inverse=True)[1]
    by_unit = np.array([np.bincount(units, column) for column in np.vstack(influences).T])
    # The Welch-Satterthwaite degrees of freedom assume that the words are independent. Words share
    # units, so the degrees of freedom are capped by the effective number of units.
    variances = np.array([np.sum(influence**2, axis=0) + _TINY**2 for influence in influences])
    pooled_degrees = variances.sum(axis=0) ** 2 / (1 / np.array(degrees) @ variances**2)
    unit_totals = np.bincount(units, np.concatenate(unit_variances))
    max_degrees = max(float(unit_totals.sum() ** 2 / (unit_totals @ unit_totals)) - 1, min(degrees))
    return (
        np.sum(values, axis=0),
        np.linalg.norm(by_unit, axis=1) + _TINY,
        np.minimum(pooled_degrees, max_degrees),
    )


def _estimate_with_interval(subject: _Subject, cell: int) -> dict[str, _Floats]:
    """Return a cell's values with their 95% confidence intervals."""
    values, error, degrees = _estimate(subject, cell)
    margin, limit = stdtrit(degrees, 0.975) * error, len(subject.sides)
    low, high = (values - margin).clip(-limit), (values + margin).clip(max=limit)
    return {"value": values, "low": low, "high": high}


def _compute_shift(model: GroupRegression, scores: _Scores, reference: _Scores) -> _Shift:
    return _Shift(
        scores.values - reference.values,
        np.linalg.norm(scores.influences - reference.influences, axis=0) + _TINY,
        (scores.norm + reference.norm) / 2,
        model.distance(scores.position, reference.position),
    )


def _test_difference(
    subject: _Subject, cell: int, reference: int, baseline: _Baseline | None, kind: str
) -> dict[str, _Floats]:
    """Test a cell's difference from the reference, against zero and against the baseline.

    Returns table columns with one value per direction. If `baseline` is None, only the test against
    zero is run.
    """
    difference, error, degrees = _estimate(subject, cell, reference)
    margin, p = stdtrit(degrees, 0.975) * error, 2 * stdtr(degrees, -np.abs(difference) / error)
    statistics = {
        "difference": difference,
        "p": p,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
    }
    if baseline is None:
        return statistics
    # Related words shift together, so a set is assumed to vary as much as one baseline word.
    shifts = [
        [_compute_shift(word.model, word.scores[cell], word.scores[reference]) for word in side]
        for side in subject.sides
    ]
    inverse_norms = np.array([np.mean([1 / shift.norm for shift in side]) for side in shifts])
    median = baseline.median * inverse_norms[0] - baseline.median * inverse_norms[1:].sum()
    variance = baseline.variance * (inverse_norms @ inverse_norms)
    distance = max(np.mean([shift.distance for shift in side]) for side in shifts)
    # A word does not exceed the baseline if it shifts the same way as the baseline words but less
    # far, or if it has barely moved over all dimensions.
    lags_baseline = (difference * median > 0) & (np.abs(difference) < np.abs(median))
    has_moved = distance >= _MIN_DISTANCE_RATIO[kind] * baseline.distance
    excess, total_variance = (
        np.abs(difference - median) * (has_moved & ~lags_baseline),
        error**2 + variance,
    )
    # Welch-Satterthwaite degrees of freedom.
    pooled_degrees = total_variance**2 / (
        error**4 / degrees + variance**2 / _BASELINE_DEGREES_OF_FREEDOM
    )
    reference_value = sum(
        weight * word.scores[reference].values for weight, word in subject.weighted_words
    )
    centre, half_width, limit = (
        reference_value + median,
        Z_95 * np.sqrt(variance),
        len(subject.sides),
    )
    return statistics | {
        "ordinary": median,
        "excess_p": np.maximum(2 * stdtr(pooled_degrees, -excess / np.sqrt(total_variance)), p),
        "band_low": (centre - half_width).clip(-limit, limit),
        "band_high": (centre + half_width).clip(-limit, limit),
    }


def _measure_baseline_shifts(
    corpus: EmbeddedCorpus, vectors: _Floats, kind: str, reference: int
) -> dict[int, _Baseline]:
    """Return the empirical null of each cell's difference from `reference`, with caching.

    A cell is omitted if too few baseline words have a result both there and in `reference`.
    """
    if (key := (vectors.tobytes(), kind, reference)) not in corpus.baseline_shift_cache:
        shifts, n_groups = defaultdict(list), len(corpus.design.group_names)
        for word in track(select_baseline_words(corpus), "measuring baseline words", unit="word"):
            if len((word_means := corpus.document_means(word)).documents):
                model = GroupRegression(corpus, word_means)
                scores = {
                    cell: result
                    for position, cell in enumerate(model.cells)
                    if cell // n_groups == reference // n_groups
                    and not isinstance(result := _score_cell(model, position, vectors, kind), str)
                }
                for cell in scores.keys() - {reference} if reference in scores else ():
                    shifts[cell].append(_compute_shift(model, scores[cell], scores[reference]))
        corpus.baseline_shift_cache[key] = {
            cell: _fit_empirical_null(cell_shifts)
            for cell, cell_shifts in shifts.items()
            if len(cell_shifts) >= MIN_BASELINE_WORDS
        }
    return dict(corpus.baseline_shift_cache[key])


def _fit_empirical_null(shifts: list[_Shift]) -> _Baseline:
    """Estimate the median and the between-word variance of the baseline words' shifts."""
    differences = np.array([shift.difference * shift.norm for shift in shifts])
    noise = np.array([shift.error * shift.norm for shift in shifts]) ** 2
    median = np.median(differences, axis=0)
    # For each word, find the between-word variance that would put it at the edge of its central 90%
    # normal range. The 90th percentile of these variances leaves 90% of words inside their ranges.
    required_variances = ((differences - median) / ndtri((1 + _SPREAD_QUANTILE) / 2)) ** 2 - noise
    variance = np.maximum(
        np.quantile(required_variances, _SPREAD_QUANTILE, axis=0),
        _MIN_RELATIVE_VARIANCE * np.median(noise, axis=0),
    )
    return _Baseline(median, variance, float(np.median([shift.distance for shift in shifts])))
