"""A word's mean vector in each group, from a regression of its documents on groups and controls.

Errors are clustered by unit, with the leverages and degrees of freedom of Bell and McCaffrey
(2002), so that they hold in small groups.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.regression import squares, unit_weights

_TINY = 1e-9

_Floats = NDArray[np.float64]


class GroupRegression:
    """One word's mean vector in each cell of the design, at the controls' overall mean."""

    def __init__(self, corpus: EmbeddedCorpus, sample: DocumentMeans) -> None:
        design, documents = corpus.design, sample.documents
        self.cells, cells = np.unique(design.cells(documents), return_inverse=True)
        self.unit_ids, units = np.unique(design.units[documents], return_inverse=True)
        pairs, of_pair = np.unique(units * len(self.cells) + cells, return_inverse=True)
        uses = np.bincount(of_pair, sample.counts)
        weights = sample.counts * (unit_weights(uses) / uses)[of_pair]
        self._pairs, self.units = pairs, np.bincount(pairs % len(self.cells))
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

    def units_in(self, cell: int) -> NDArray[np.intp]:
        """Return the design's numbers for the units that use the word in this cell."""
        units, cells = np.divmod(self._pairs, len(self.cells))
        return np.asarray(self.unit_ids[units[cells == cell]])

    def influences(self, cell: int, reference: int | None = None) -> _Floats:
        """Each unit's pull on a mean or a difference. Their squares sum to its variance."""
        shares = self._contrast(cell, reference)
        pulls = self._by_unit.multiply(shares).tocsr() @ self._residuals
        return np.asarray(pulls / np.sqrt(self._unit_terms(shares)[2])[:, None])

    def degrees(self, cell: int, reference: int | None = None) -> float:
        """Satterthwaite's degrees of freedom, for a mean or for its difference from another."""
        sizes, fitted, free = self._unit_terms(self._contrast(cell, reference))
        fitted /= np.sqrt(free)[:, None]
        spread = sizes @ sizes + np.sum((fitted.T @ fitted) ** 2) - np.sum(squares(fitted) ** 2)
        return float(sizes.sum() ** 2 / spread)

    def unit_variances(self, cell: int, reference: int | None = None) -> _Floats:
        """Return each unit's part in the variance, if all documents were equally noisy."""
        return np.asarray(self._by_unit @ self._contrast(cell, reference) ** 2)

    def distance(self, cell: int, reference: int) -> float:
        """The squared distance between two cells' means, less what sampling noise adds."""
        difference = self.means[cell] - self.means[reference]
        return float(difference @ difference - np.sum(self.influences(cell, reference) ** 2))

    def _contrast(self, cell: int, reference: int | None) -> _Floats:
        shares: _Floats = self._shares[:, cell]
        return shares if reference is None else shares - self._shares[:, reference]

    def _unit_terms(self, shares: _Floats) -> tuple[_Floats, _Floats, _Floats]:
        """Each unit's squared shares, their part in the model's span, and 1 less its leverage."""
        sizes, fitted = self._by_unit @ shares**2, self._by_unit @ (shares[:, None] * self._basis)
        leverage = squares(fitted) / np.maximum(sizes, _TINY * sizes.max())
        return sizes, fitted, np.maximum(1 - leverage, 1e-6)
