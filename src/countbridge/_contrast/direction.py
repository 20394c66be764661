"""Measure differences in a word's meaning between groups of documents, along given directions.

A direction is a unit vector: either a concept (a word or phrase to compare with), or a semantic
axis between two lists of words. A word's value for a direction is its cosine with the concept, or
its score on the axis.

Values are measured in each cell. A stratum is one label of the `within` column, and a cell is one
group within one stratum. A word's shift is its value in a cell minus its value in the reference
group of the same stratum. Standard errors are clustered by unit, which is an independent source of
text such as a speaker.

Groups that differ in style can shift every word along an axis, so a nonzero shift need not be a
change of meaning. Each shift is therefore tested twice: against zero, and against the shifts of the
baseline words. The baseline words are a sample of the corpus's common words, and form an empirical
null (Efron 2004). Their median shift, that of an "ordinary" word, is in the column `ordinary`.
`excess_p` is the second test's p-value. A word that is significant in the second test is said to
exceed the baseline.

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
# Figures draw a band: the tested word's value in the reference group, plus the central 95% range
# of the baseline words' shifts. These columns are not saved.
BAND_COLUMNS = ["band_low", "band_high"]

_BASELINE_COLUMNS = ["ordinary", "excess_p", "excess_q"]
_TINY = 1e-9
# The variance of the baseline words' shifts is estimated from this quantile of their deviations.
# The shifts have heavy tails, which the median deviation would miss.
_SPREAD_QUANTILE = 0.9
# The effective degrees of freedom of that variance, when it is estimated from 200 baseline words.
_BASELINE_DEGREES_OF_FREEDOM = 70
# A floor on that variance, relative to the baseline words' median sampling variance. A true
# variance this small can be lost in sampling noise. Without the floor, frequent words would exceed
# the baseline too easily, because their standard errors are tiny.
_MIN_RELATIVE_VARIANCE = 0.2
# To exceed the baseline, a word must also move overall: the squared distance between its mean
# vectors in the two cells must be at least this multiple of the baseline words' median. Cosines
# need a higher ratio, because a function word's mean vector is so short that style can rotate it.
_MIN_DISTANCE_RATIO = {"axis": 1.25, "cosine": 2}

_Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class _Scores:
    """One cell's cosines or axis scores, with one value per direction."""

    position: int  # the cell's index in `GroupRegression.cells`
    values: _Floats
    # Each unit's contribution to the sampling error of `values`, with shape (units, directions).
    influences: _Floats
    norm: float  # the mean vector's norm for cosines, and 1 for axis scores


@dataclass(frozen=True, eq=False)
class _Shift:
    """One word's difference between a cell and its reference, along each direction."""

    difference: _Floats
    standard_error: _Floats
    # The mean of the two cells' `_Scores.norm`. The same displacement rotates a short vector more
    # than a long one, so `difference` is multiplied by this norm before words are compared.
    norm: float
    squared_distance: float  # between the mean vectors, over all dimensions


@dataclass(frozen=True, eq=False)
class _Baseline:
    """One cell's empirical null: the distribution of `difference * norm` over baseline words."""

    median: _Floats
    variance: _Floats  # between words, net of sampling error
    median_squared_distance: float


@dataclass(frozen=True, eq=False)
class _ScoredWord:
    """One word's regression, and its scores in each cell that has a result."""

    model: GroupRegression
    scores: dict[int, _Scores]
    unit_ids_by_cell: dict[int, NDArray[np.intp]]  # the units that use the word


@dataclass(frozen=True, eq=False)
class _Estimand:
    """What a table row measures: a word, a word set, or the difference between two sets.

    Its value is the mean over the first word list, minus the mean over the second if there is one.
    """

    name: str
    word_lists: Sequence[Sequence[_ScoredWord]]
    notes: dict[int, str]  # by cell
    cells: set[int]  # the cells that have a result

    @property
    def weighted_words(self) -> list[tuple[float, _ScoredWord]]:
        """Each word with its signed weight in the estimand's value."""
        return [
            (sign / len(words), word)
            for sign, words in zip((1, -1), self.word_lists, strict=False)
            for word in words
        ]

    @property
    def max_magnitude(self) -> int:
        """The bound on the absolute value: 1, or 2 for a difference between sets."""
        return len(self.word_lists)

    def count_units(self, cell: int) -> int:
        """Count the distinct units that use any of the words in this cell."""
        unit_ids = [word.unit_ids_by_cell.get(cell, ()) for _, word in self.weighted_words]
        return len(np.unique(np.concatenate([(), *unit_ids])))


def similarity_table(
    corpus: EmbeddedCorpus, word: str, document_means: DocumentMeans, concepts: Sequence[Direction]
) -> pd.DataFrame:
    """Tabulate a word's cosine similarities, with one row per concept and group."""
    return _build_table(
        corpus, [_score_word(corpus, word, document_means, concepts, "cosine")], concepts, "cosine"
    )


def axis_table(
    corpus: EmbeddedCorpus, word: str, document_means: DocumentMeans, axes: Sequence[Direction]
) -> pd.DataFrame:
    """Tabulate a word's axis scores, with one row per axis and group."""
    return _build_table(
        corpus, [_score_word(corpus, word, document_means, axes, "axis")], axes, "axis"
    )


def word_set_table(
    corpus: EmbeddedCorpus, sets: WordSets, directions: Sequence[Direction], kind: str
) -> pd.DataFrame:
    """Tabulate each word set, and the difference between each pair of sets.

    `kind` is "axis" for axis scores, or "cosine" for similarities to concepts.
    """
    set_means = []
    for name, words in sets.items():
        members = [
            _score_word(corpus, word, corpus.document_means(word), directions, kind)
            for word in track(words, "measuring a word set", unit="word")
        ]
        set_means.append(_average_words(name, members))
    differences = [_subtract_sets(*pair) for pair in combinations(set_means, 2)]
    return _build_table(corpus, differences + set_means, directions, kind)


def add_q_values(table: pd.DataFrame) -> pd.DataFrame:
    """Add `q` and `excess_q`, the Benjamini-Hochberg adjusted p-values over all rows."""
    return table.assign(
        q=benjamini_hochberg(table["p"]), excess_q=benjamini_hochberg(table["excess_p"])
    )


def _score_word(
    corpus: EmbeddedCorpus,
    word: str,
    document_means: DocumentMeans,
    directions: Sequence[Direction],
    kind: str,
) -> _Estimand:
    """Score one word in every cell, and record a note for each cell that has no result."""
    cells = range(len(corpus.design.cell_names))
    notes = dict.fromkeys(cells, f"too few units: 0 (minimum {MIN_UNITS})")
    if not len(document_means.documents):
        return _Estimand(word, [[]], notes, set())
    model = GroupRegression(corpus, document_means)
    variance_inflation = block_inflation(corpus, word, document_means)
    vectors, scores, unit_ids_by_cell = _stack_directions(directions), {}, {}
    for position, cell in enumerate(model.cells.tolist()):
        unit_ids_by_cell[cell] = model.units_in(position)
        result = _score_cell(model, position, vectors, kind, variance_inflation)
        if isinstance(result, str):
            notes[cell] = result
        else:
            notes[cell], scores[cell] = "", result
    return _Estimand(word, [[_ScoredWord(model, scores, unit_ids_by_cell)]], notes, set(scores))


def _average_words(name: str, members: Sequence[_Estimand]) -> _Estimand:
    """Combine words into a set, using the same words in every cell.

    Averaging different words could by itself make two cells differ. To choose the words, count
    those with a result in each cell, and drop any cell whose count is below half the highest.
    Then keep the words that have a result in every remaining cell.
    """
    n_words_by_cell = Counter(cell for member in members for cell in member.cells)
    max_words = max(n_words_by_cell.values(), default=0)
    cells = {cell for cell, n_words in n_words_by_cell.items() if 2 * n_words >= max_words}
    kept_words = [member for member in members if cells and cells <= member.cells]
    dropped_names = [member.name for member in members if member not in kept_words]
    dropped_note = (
        f"excludes {len(dropped_names)} of its words, such as {format_examples(dropped_names)}"
        if dropped_names
        else ""
    )
    cells = cells if kept_words else set()
    no_result_note = "too few units use the set's words"
    notes = {cell: dropped_note if cell in cells else no_result_note for cell in members[0].notes}
    scored_words = [word for member in kept_words for word in member.word_lists[0]]
    return _Estimand(name, [scored_words], notes, cells)


def _subtract_sets(first: _Estimand, second: _Estimand) -> _Estimand:
    cells = first.cells & second.cells
    notes = {cell: "" if cell in cells else "one set has no result" for cell in first.notes}
    word_lists = [*first.word_lists, *second.word_lists]
    return _Estimand(f"{first.name} − {second.name}", word_lists, notes, cells)


def _stack_directions(directions: Sequence[Direction]) -> _Floats:
    return np.array([direction.vector for direction in directions], np.float64)


def _build_table(
    corpus: EmbeddedCorpus,
    estimands: Sequence[_Estimand],
    directions: Sequence[Direction],
    kind: str,
) -> pd.DataFrame:
    table = pd.DataFrame(
        row for estimand in estimands for row in _build_rows(corpus, estimand, directions, kind)
    )
    table["note"] = [corpus.note_with_merged_labels(note) for note in table["note"]]
    if kind == "axis":
        table, columns = table.rename(columns={"name": "axis", "value": "score"}), AXIS_COLUMNS
    else:
        occurrences = {concept.name: concept.occurrences for concept in directions}
        table["concept_occurrences"] = table["name"].map(occurrences)
        table, columns = (
            table.rename(columns={"name": "concept", "value": "cosine"}),
            SIMILARITY_COLUMNS,
        )
    cell_fields = table.filter(["period", "within"])
    return add_q_values(
        table.reindex(columns=[*columns, *cell_fields, *_BASELINE_COLUMNS, *BAND_COLUMNS])
    )


def _build_rows(
    corpus: EmbeddedCorpus, estimand: _Estimand, directions: Sequence[Direction], kind: str
) -> list[dict[str, object]]:
    """Return one row per direction and cell, ordered by direction and then by cell."""
    design, cell_names, rows = corpus.design, corpus.design.cell_names, []
    for cell, cell_name in enumerate(cell_names):
        reference = design.reference_cell(cell, estimand.cells)
        cell_entries: dict[str, object] = {"word": estimand.name, "group": cell_name}
        cell_entries |= {"reference": cell_names[reference], "units": estimand.count_units(cell)}
        cell_entries |= design.cell_fields(cell) | {"note": estimand.notes[cell]}
        statistics: dict[str, _Floats] = {}
        if cell in estimand.cells:
            statistics = _estimate_with_interval(estimand, cell)
            if reference not in estimand.cells:
                cell_entries["note"] = f"not compared: {cell_names[reference]} has no result"
            elif reference == cell:
                statistics["difference"] = np.zeros(len(directions))
            else:
                baseline = _measure_baseline_shifts(
                    corpus, _stack_directions(directions), kind, reference
                ).get(cell)
                statistics |= _test_difference(estimand, cell, reference, baseline, kind)
        for i, direction in enumerate(directions):
            entries = {column: values[i] for column, values in statistics.items()}
            if not direction.vector.any():
                entries = {"note": f"{direction.name} has no vector"}
            rows.append((i, {"name": direction.name, "p": math.nan} | cell_entries | entries))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def _score_cell(
    model: GroupRegression,
    position: int,
    vectors: _Floats,
    kind: str,
    variance_inflation: float = 1,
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
            return "the occurrences are too few and too varied to estimate a cosine"
        values /= np.sqrt(squared_norm)
        # Delta method for the ratio of the projection to the norm.
        norm_influences = mean_influences @ mean / squared_norm
        influences = influences / np.sqrt(squared_norm) - np.outer(norm_influences, values)
    return _Scores(
        position,
        values.clip(-1, 1),
        influences * np.sqrt(variance_inflation),
        math.sqrt(squared_norm),
    )


def _estimate(
    estimand: _Estimand, cell: int, reference: int | None = None
) -> tuple[_Floats, _Floats, _Floats]:
    """Estimate a cell's values, or their difference from those of `reference`.

    Returns the estimates, their standard errors and their degrees of freedom. One unit may use
    several of the estimand's words, so its influences are summed over the words before squaring.
    """
    values, influences, word_dofs, unit_variances = [], [], [], []
    for weight, word in estimand.weighted_words:
        scores = word.scores[cell]
        if reference is None:
            values.append(weight * scores.values)
            influences.append(weight * scores.influences)
            reference_position = None
        else:
            reference_scores = word.scores[reference]
            values.append(weight * (scores.values - reference_scores.values))
            influences.append(weight * (scores.influences - reference_scores.influences))
            reference_position = reference_scores.position
        word_dofs.append(word.model.degrees_of_freedom(scores.position, reference_position))
        unit_variances.append(
            weight**2 * word.model.unit_variances(scores.position, reference_position)
        )
    unit_ids = np.concatenate([word.model.unit_ids for _, word in estimand.weighted_words])
    unit_indices = np.unique(unit_ids, return_inverse=True)[1]
    influence_by_unit = np.array(
        [np.bincount(unit_indices, column) for column in np.vstack(influences).T]
    )
    # The Welch-Satterthwaite degrees of freedom assume that the words are independent. Words from
    # the same units are not, so the degrees of freedom are capped by the effective number of units.
    variances = np.array([np.sum(influence**2, axis=0) + _TINY**2 for influence in influences])
    pooled_dof = variances.sum(axis=0) ** 2 / (1 / np.array(word_dofs) @ variances**2)
    variance_by_unit = np.bincount(unit_indices, np.concatenate(unit_variances))
    n_effective_units = float(variance_by_unit.sum() ** 2 / (variance_by_unit @ variance_by_unit))
    max_dof = max(n_effective_units - 1, min(word_dofs))
    return (
        np.sum(values, axis=0),
        np.linalg.norm(influence_by_unit, axis=1) + _TINY,
        np.minimum(pooled_dof, max_dof),
    )


def _estimate_with_interval(estimand: _Estimand, cell: int) -> dict[str, _Floats]:
    """Return a cell's values with their 95% confidence intervals."""
    values, standard_error, dof = _estimate(estimand, cell)
    margin, limit = stdtrit(dof, 0.975) * standard_error, estimand.max_magnitude
    low, high = (values - margin).clip(-limit), (values + margin).clip(max=limit)
    return {"value": values, "low": low, "high": high}


def _compute_shift(model: GroupRegression, scores: _Scores, reference: _Scores) -> _Shift:
    return _Shift(
        scores.values - reference.values,
        np.linalg.norm(scores.influences - reference.influences, axis=0) + _TINY,
        (scores.norm + reference.norm) / 2,
        model.squared_distance(scores.position, reference.position),
    )


def _test_difference(
    estimand: _Estimand, cell: int, reference: int, baseline: _Baseline | None, kind: str
) -> dict[str, _Floats]:
    """Test a cell's difference from the reference, against zero and against the baseline.

    Returns table columns with one value per direction. If `baseline` is None, only the test against
    zero is run.
    """
    difference, standard_error, dof = _estimate(estimand, cell, reference)
    margin = stdtrit(dof, 0.975) * standard_error
    p = 2 * stdtr(dof, -np.abs(difference) / standard_error)
    statistics = {
        "difference": difference,
        "p": p,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
    }
    if baseline is None:
        return statistics
    shift_lists = [
        [_compute_shift(word.model, word.scores[cell], word.scores[reference]) for word in words]
        for words in estimand.word_lists
    ]
    inverse_norms = np.array(
        [np.mean([1 / shift.norm for shift in shifts]) for shifts in shift_lists]
    )
    median = baseline.median * inverse_norms[0] - baseline.median * inverse_norms[1:].sum()
    # Related words shift together, so averaging over a set is assumed not to reduce the variance.
    variance = baseline.variance * (inverse_norms @ inverse_norms)
    squared_distance = max(
        np.mean([shift.squared_distance for shift in shifts]) for shifts in shift_lists
    )
    # A word does not exceed the baseline if it shifts the same way as the baseline words but less
    # far, or if it has barely moved over all dimensions.
    lags_baseline = (difference * median > 0) & (np.abs(difference) < np.abs(median))
    has_moved = squared_distance >= _MIN_DISTANCE_RATIO[kind] * baseline.median_squared_distance
    excess = np.abs(difference - median) * (has_moved & ~lags_baseline)
    total_variance = standard_error**2 + variance
    # Welch-Satterthwaite degrees of freedom.
    pooled_dof = total_variance**2 / (
        standard_error**4 / dof + variance**2 / _BASELINE_DEGREES_OF_FREEDOM
    )
    reference_value = sum(
        weight * word.scores[reference].values for weight, word in estimand.weighted_words
    )
    centre, half_width, limit = (
        reference_value + median,
        Z_95 * np.sqrt(variance),
        estimand.max_magnitude,
    )
    return statistics | {
        "ordinary": median,
        "excess_p": np.maximum(2 * stdtr(pooled_dof, -excess / np.sqrt(total_variance)), p),
        "band_low": (centre - half_width).clip(-limit, limit),
        "band_high": (centre + half_width).clip(-limit, limit),
    }


def _measure_baseline_shifts(
    corpus: EmbeddedCorpus, vectors: _Floats, kind: str, reference: int
) -> dict[int, _Baseline]:
    """Return the empirical null of each cell's difference from `reference`.

    Only cells in the same stratum as `reference` are included. A cell is omitted if too few
    baseline words have a result both there and in `reference`. The nulls are cached in `corpus`.
    """
    if (key := (vectors.tobytes(), kind, reference)) not in corpus.baseline_shift_cache:
        shifts, n_groups = defaultdict(list), len(corpus.design.group_names)
        for word in track(select_baseline_words(corpus), "measuring baseline words", unit="word"):
            if len((document_means := corpus.document_means(word)).documents):
                model = GroupRegression(corpus, document_means)
                scores = {
                    cell: result
                    for position, cell in enumerate(model.cells)
                    if cell // n_groups == reference // n_groups  # same stratum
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
    sampling_variances = np.array([shift.standard_error * shift.norm for shift in shifts]) ** 2
    median = np.median(differences, axis=0)
    # A word's total variance is its sampling variance plus the between-word variance. For each
    # word, find the smallest between-word variance at which a 90% normal interval around the median
    # contains the word's shift. The estimate is the 90th percentile of these variances, so that the
    # intervals cover 90% of the words.
    z = ndtri((1 + _SPREAD_QUANTILE) / 2)
    required_variances = ((differences - median) / z) ** 2 - sampling_variances
    variance = np.maximum(
        np.quantile(required_variances, _SPREAD_QUANTILE, axis=0),
        _MIN_RELATIVE_VARIANCE * np.median(sampling_variances, axis=0),
    )
    median_squared_distance = float(np.median([shift.squared_distance for shift in shifts]))
    return _Baseline(median, variance, median_squared_distance)
