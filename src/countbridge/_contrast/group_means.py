"""A word's mean vector in each group, from a regression on group indicators and controls.

Standard errors are cluster-robust, with the leverage correction and degrees of freedom of Bell and
McCaffrey (2002), so that they remain valid in small groups. The clusters, such as speakers, are
called units.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.regression import squared_row_norms, unit_weights

_TINY = 1e-9

_Floats = NDArray[np.float64]


class GroupRegression:
    """One word's mean vector in each cell, estimated with every control held at its average.

    A cell is one group within one stratum, and the strata are the labels of `contrast`'s `within`
    column. `cells` lists the cells in which the word occurs, and `means`, `n_units` and
    `n_occurrences` follow the same order. The arguments `position` and `reference` are both indices
    into `cells`.
    """

    def __init__(self, corpus: EmbeddedCorpus, document_means: DocumentMeans) -> None:
        design, documents = corpus.design, document_means.documents
        self.cells, cell_index = np.unique(design.cells(documents), return_inverse=True)
        self.unit_ids, unit_index = np.unique(design.unit_ids[documents], return_inverse=True)
        # Encode each (unit, cell) pair as one integer.
        pairs, pair_index = np.unique(
            unit_index * len(self.cells) + cell_index, return_inverse=True
        )
        pair_counts = np.bincount(pair_index, document_means.counts)
        # Each pair gets one weight, divided among its documents in proportion to their counts.
        wls_weights = document_means.counts * (unit_weights(pair_counts) / pair_counts)[pair_index]
        self._unit_cell_pairs, self.n_units = pairs, np.bincount(pairs % len(self.cells))
        self.n_occurrences = np.bincount(cell_index, document_means.counts)

        # Weighted least squares (WLS), by SVD because the predictors may be collinear.
        sqrt_weights = np.sqrt(wls_weights)[:, None]
        controls = design.controls[documents, 1:].astype(np.float64)
        controls -= wls_weights @ controls / wls_weights.sum()
        predictors = sqrt_weights * np.hstack([np.eye(len(self.cells))[cell_index], controls])
        basis, singular_values, vt = np.linalg.svd(predictors, full_matrices=False)
        is_nonzero = singular_values > 1e-6 * singular_values[0]
        self._basis, cell_loadings = basis[:, is_nonzero], vt[is_nonzero, : len(self.cells)]
        self.is_estimable = np.abs(squared_row_norms(cell_loadings.T) - 1) < 1e-6
        # The weight of each document in each cell's mean, with shape (documents, cells).
        self._document_weights = (self._basis / singular_values[is_nonzero]) @ cell_loadings
        vectors = sqrt_weights.astype(np.float32) * document_means.means
        self.means = self._document_weights.T @ vectors
        cast_basis = self._basis.astype(np.float32)
        self._residuals = vectors - cast_basis @ (cast_basis.T @ vectors)
        self._sum_by_unit = sparse.csr_array(
            (np.ones(len(unit_index)), (unit_index, np.arange(len(unit_index))))
        )

    def units_in(self, position: int) -> NDArray[np.intp]:
        """Return the ids of the units that use the word in the cell at `position`."""
        unit_index, cell_index = np.divmod(self._unit_cell_pairs, len(self.cells))
        return np.asarray(self.unit_ids[unit_index[cell_index == position]])

    def influences(self, position: int, reference: int | None = None) -> _Floats:
        """Return each unit's influence on a cell's mean, or on its difference from `reference`.

        The shape is (units, dimensions). Summing the squares over units gives the cluster-robust
        variance of each dimension.
        """
        weights = self._contrast_weights(position, reference)
        unit_residuals = self._sum_by_unit.multiply(weights).tocsr() @ self._residuals
        return np.asarray(unit_residuals / np.sqrt(self._unit_terms(weights)[2])[:, None])

    def degrees_of_freedom(self, position: int, reference: int | None = None) -> float:
        """Return the Satterthwaite degrees of freedom of a mean, or of a difference of means."""
        variances, projections, one_minus_leverage = self._unit_terms(
            self._contrast_weights(position, reference)
        )
        projections /= np.sqrt(one_minus_leverage)[:, None]
        denominator = (
            variances @ variances
            + np.sum((projections.T @ projections) ** 2)
            - np.sum(squared_row_norms(projections) ** 2)
        )
        return float(variances.sum() ** 2 / denominator)

    def unit_variances(self, position: int, reference: int | None = None) -> _Floats:
        """Return each unit's contribution to the variance, assuming homoscedastic errors."""
        return np.asarray(self._sum_by_unit @ self._contrast_weights(position, reference) ** 2)

    def squared_distance(self, position: int, reference: int) -> float:
        """Return the squared distance between two cells' means, corrected for sampling noise."""
        difference = self.means[position] - self.means[reference]
        return float(difference @ difference - np.sum(self.influences(position, reference) ** 2))

    def _contrast_weights(self, position: int, reference: int | None) -> _Floats:
        """Return each document's weight in a cell's mean, or in its difference from `reference`."""
        weights: _Floats = self._document_weights[:, position]
        return weights if reference is None else weights - self._document_weights[:, reference]

    def _unit_terms(self, weights: _Floats) -> tuple[_Floats, _Floats, _Floats]:
        """Return three terms of the Bell-McCaffrey correction for each unit.

        1. Its contribution to the variance, which is the sum of its squared `weights`.
        2. The projection of its `weights` onto the model's column space.
        3. One minus its leverage.
        """
        variances, projections = (
            self._sum_by_unit @ weights**2,
            self._sum_by_unit @ (weights[:, None] * self._basis),
        )
        leverage = squared_row_norms(projections) / np.maximum(variances, _TINY * variances.max())
        return variances, projections, np.maximum(1 - leverage, 1e-6)
