"""Which way a word's meaning differs: each group's nearness to concepts, and its place on axes.

A word's documents are regressed on their groups and the controls, which gives each group a mean
vector. Errors are clustered by unit, with the leverages and degrees of freedom of Bell and
McCaffrey (2002), so that they hold in small groups.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtr, stdtrit

from countbridge._contrast.concepts import Direction
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import FEWEST_UNITS
from countbridge._contrast.regression import squares, unit_weights
from countbridge._contrast.table import stretch_inflation
from countbridge._stats.corrections import false_discovery_rates

_COMMON = "low high difference p q difference_low difference_high reference units note"
SIMILARITY = ["word", "group", "concept", "cosine", *_COMMON.split(), "concept_occurrences"]
AXES = ["word", "group", "score", *_COMMON.split(), "axis"]

_TINY = 1e-9

_Floats = NDArray[np.float64]


class GroupRegression:
    """One word's mean vector in each cell of the design, at the controls' overall mean."""

    def __init__(self, corpus: EmbeddedCorpus, sample: DocumentMeans) -> None:
        design, documents = corpus.design, sample.documents
        self.cells, cells = np.unique(design.cells(documents), return_inverse=True)
        units = np.unique(design.units[documents], return_inverse=True)[1]
        pairs, of_pair = np.unique(units * len(self.cells) + cells, return_inverse=True)
        uses = np.bincount(of_pair, sample.counts)
        weights = sample.counts * (unit_weights(uses) / uses)[of_pair]
        self.units = np.bincount(pairs % len(self.cells))
        self.uses = np.bincount(cells, sample.counts)

        scales = np.sqrt(weights)[:, None]
        controls = design.controls[documents, 1:].astype(np.float64)
        controls -= weights @ controls / weights.sum()
        predictors = scales * np.hstack([np.eye(len(self.cells))[cells], controls])
        basis, values, rotation = np.linalg.svd(predictors, full_matrices=False)
        kept = values > 1e-6 * values[0]
        self._basis, rotation = basis[:, kept], rotation[kept, : len(self.cells)]
        self.is_estimable = np.abs(squares(rotation.T) - 1) < 1e-6
        self._shares = (self._basis / values[kept]) @ rotation  # of each document in each mean
        vectors = scales.astype(np.float32) * sample.means
        self.means = self._shares.T @ vectors
        narrow = self._basis.astype(np.float32)
        self._residuals = vectors - narrow @ (narrow.T @ vectors)
        self._by_unit = sparse.csr_array((np.ones(len(units)), (units, np.arange(len(units)))))

    def influences(self, cell: int) -> _Floats:
        """Each unit's pull on a cell's mean. Their squares sum to its variance, without bias."""
        shares = self._shares[:, cell]
        pulls = self._by_unit.multiply(shares).tocsr() @ self._residuals
        return np.asarray(pulls / np.sqrt(self._unit_terms(shares)[2])[:, None])

    def degrees(self, cell: int, reference: int | None = None) -> float:
        """Satterthwaite's degrees of freedom, for a mean or for its difference from another."""
        shares = self._shares[:, cell] - (0 if reference is None else self._shares[:, reference])
        sizes, fitted, free = self._unit_terms(shares)
        fitted /= np.sqrt(free)[:, None]
        spread = sizes @ sizes + np.sum((fitted.T @ fitted) ** 2) - np.sum(squares(fitted) ** 2)
        return float(sizes.sum() ** 2 / spread)

    def _unit_terms(self, shares: _Floats) -> tuple[_Floats, _Floats, _Floats]:
        """Each unit's squared shares, their part in the model's span, and 1 less its leverage."""
        sizes, fitted = self._by_unit @ shares**2, self._by_unit @ (shares[:, None] * self._basis)
        leverage = squares(fitted) / np.maximum(sizes, _TINY * sizes.max())
        return sizes, fitted, np.maximum(1 - leverage, 1e-6)


@dataclass(frozen=True, eq=False)
class _Scores:
    """One cell's, along each direction."""

    cell: int  # its place in the regression
    values: _Floats
    influences: _Floats  # units by directions


def similarity_table(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, concepts: Sequence[Direction]
) -> pd.DataFrame:
    """A row for each concept and group."""
    table = _table(corpus, word, sample, concepts, as_cosines=True)
    occurrences = {concept.name: concept.occurrences for concept in concepts}
    table["concept_occurrences"] = table["name"].map(occurrences)
    return _in_order(table.rename(columns={"name": "concept", "value": "cosine"}), SIMILARITY)


def axis_table(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, axes: Sequence[Direction]
) -> pd.DataFrame:
    """A row for each axis and group."""
    table = _table(corpus, word, sample, axes, as_cosines=False)
    return _in_order(table.rename(columns={"name": "axis", "value": "score"}), AXES)


def with_q(table: pd.DataFrame) -> pd.DataFrame:
    """`q` allows for all the table's tests."""
    return table.assign(q=false_discovery_rates(table["p"]))


def _in_order(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return with_q(table.reindex(columns=[*columns, *table.filter(["period", "within"])]))


def _table(
    corpus: EmbeddedCorpus,
    word: str,
    sample: DocumentMeans,
    directions: Sequence[Direction],
    as_cosines: bool,
) -> pd.DataFrame:
    design, names = corpus.design, corpus.design.cell_names
    notes = [f"too few units: 0, of {FEWEST_UNITS} needed"] * len(names)
    units, scores = np.zeros(len(names), int), {}
    if len(sample.documents):
        model = GroupRegression(corpus, sample)
        inflation, units[model.cells] = stretch_inflation(corpus, word, sample), model.units
        vectors = np.array([direction.vector for direction in directions], np.float64)
        for at, cell in enumerate(model.cells):
            found = _scores(model, at, vectors, as_cosines, inflation)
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
            figures = _figures(model, scores[cell], scores.get(reference))
            if reference not in scores:
                common["note"] = f"no difference, since {names[reference]} has no result"
        for at, direction in enumerate(directions):
            own = {column: values[at] for column, values in figures.items()}
            if not direction.vector.any():
                own = {"note": f"{direction.name} has no vector"}
            rows.append((at, {"name": direction.name, "p": math.nan} | common | own))
    return pd.DataFrame(row for _, row in sorted(rows, key=lambda each: each[0]))


def _scores(
    model: GroupRegression, cell: int, vectors: _Floats, as_cosines: bool, inflation: float
) -> _Scores | str:
    """Or the reason why there are none."""
    if model.units[cell] < FEWEST_UNITS:
        return f"too few units: {model.units[cell]}, of {FEWEST_UNITS} needed"
    if not model.is_estimable[cell]:
        return "the group cannot be told from the controls"
    mean, pulls = model.means[cell], model.influences(cell)
    values, influences = vectors @ mean, pulls @ vectors.T
    if as_cosines:
        # Noise lengthens a small group's mean, and would lower all its cosines.
        if (squared := mean @ mean - np.sum(pulls**2)) <= _TINY:
            return "its few uses differ too much to give a direction"
        values /= np.sqrt(squared)
        lengthening = pulls @ mean / squared
        influences = influences / np.sqrt(squared) - np.outer(lengthening, values)
    return _Scores(cell, values.clip(-1, 1), influences * np.sqrt(inflation))


def _figures(model: GroupRegression, own: _Scores, reference: _Scores | None) -> dict[str, _Floats]:
    margin = stdtrit(model.degrees(own.cell), 0.975) * np.linalg.norm(own.influences, axis=0)
    low, high = (own.values - margin).clip(-1), (own.values + margin).clip(max=1)
    figures = {"value": own.values, "low": low, "high": high}
    if reference is None:
        return figures
    difference = own.values - reference.values
    if reference is own:
        return figures | {"difference": difference}
    degrees = model.degrees(own.cell, reference.cell)
    error = np.linalg.norm(own.influences - reference.influences, axis=0) + _TINY
    margin = stdtrit(degrees, 0.975) * error
    return figures | {
        "difference": difference,
        "p": 2 * stdtr(degrees, -np.abs(difference) / error),
        "difference_low": difference - margin,
        "difference_high": difference + margin,
    }
