"""Regresses vectors on one predictor and on controls, and removes the noise from the slope's size.

Noise can only lengthen a slope β, so the estimate is Σ(β² − se²) over dimensions (Green et al.
2025). The errors are HC2, which unlike HC1 leaves no bias in a small group.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_Floats = NDArray[np.floating[Any]]
_TINY = 1e-6
_MOST_CORRELATION = 0.9
_ECHO = 0.2  # the correlation that weights assume between uses in a unit; errors do not rest on it


@dataclass(frozen=True, eq=False)
class Rows:
    """Each unit's mean, and then the trends within the last of those units, in the same order."""

    vectors: _Floats
    x: _Floats
    controls: _Floats
    weights: _Floats
    units: int


@dataclass(frozen=True, eq=False)
class Model:
    """Rows times their `scales`, and with the controls' part taken out of the vectors and of x."""

    vectors: _Floats
    x: _Floats
    scales: _Floats  # the roots of the weights
    basis: _Floats  # of the controls
    leverage: _Floats  # with the predictor in the model
    units: int

    @property
    def is_estimable(self) -> bool:
        """False if the controls fix the predictor, or if one unit alone decides the slope."""
        decides = (self.leverage > 1 - _TINY) & (np.abs(self.x) > _TINY)
        return bool(self.x @ self.x > _TINY and not decides.any())


@dataclass(frozen=True)
class Effect:
    """The size of a slope."""

    squared: float  # Σβ²
    noise: float  # Σse²
    variance: float  # of the distance, by leaving out each row; it counts pure noise twice

    @property
    def distance(self) -> float:
        """An unbiased estimate of the true Σβ², and so at times below zero."""
        return self.squared - self.noise


def unit_means(
    vectors: _Floats, uses: _Floats, units: NDArray[np.intp], x: _Floats, controls: _Floats
) -> Rows:
    """From documents' mean vectors, each of so many uses, to rows that are independent.

    A unit in which x varies, as for a speaker in two periods, gets a second row: its own trend.
    """
    distinct, places = np.unique(units, return_inverse=True)
    totals = np.bincount(places, uses)
    weights, shares = totals / (1 + _ECHO * (totals - 1)), uses / totals[places]
    if len(distinct) == len(units):
        return Rows(vectors, x, controls, weights[places], len(units))
    within = x - np.bincount(places, shares * x)[places]
    spreads = np.sqrt(np.bincount(places, shares * within**2))
    trends = shares * within / np.maximum(spreads, _TINY)[places]
    entries = places, np.arange(len(units))
    between, along = (sparse.csr_array((each, entries)) for each in (shares, trends))
    varies = spreads > _TINY
    mix = sparse.vstack([between[~varies], between[varies], along[varies]], format="csr")
    weights = np.concatenate([weights[~varies], weights[varies], weights[varies]])
    return Rows(mix.astype(vectors.dtype) @ vectors, mix @ x, mix @ controls, weights, len(totals))


def basis_of(controls: _Floats) -> NDArray[np.float64]:
    """Orthonormal columns that span the controls, which may be redundant."""
    columns = controls.astype(np.float64)
    values, turns = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-11 * values[-1]
    return np.asarray(columns @ (turns[:, kept] / np.sqrt(values[kept])))


def partial_out(rows: Rows) -> Model:
    """The slope of what is left is the full regression's (Frisch, Waugh and Lovell)."""
    scales = np.sqrt(rows.weights)
    basis, x = basis_of(scales[:, None] * rows.controls), scales * rows.x
    x -= basis @ (x @ basis)
    leverage = squares(basis) + x**2 / max(float(x @ x), _TINY)
    narrow = basis.astype(rows.vectors.dtype)
    vectors = scales[:, None].astype(narrow.dtype) * rows.vectors
    vectors -= np.dot(narrow, narrow.T @ vectors)
    return Model(vectors, x, scales, basis, leverage, rows.units)


def estimate(model: Model) -> Effect:
    """The slope's squared length, and how much of that is noise."""
    x, vectors, free = model.x, model.vectors, np.maximum(1 - model.leverage, _TINY)
    weights = x / (x @ x)
    slope = weights.astype(vectors.dtype) @ vectors
    squared, along = float(slope @ slope), vectors @ slope
    errors = np.maximum(squares(vectors) - 2 * x * along + x**2 * squared, 0)
    # Each row's pull on the slope, along the slope that the other rows give.
    pulls = weights * (along - x * squared - weights * errors / free)
    noise = float(weights**2 @ (errors / free))
    return Effect(squared, noise, 4 * float(np.sum(pulls**2 / free)))


def serial_inflation(model: Model, follows: NDArray[np.bool_]) -> float:
    """The factor by which rows that resemble their neighbours raise a slope's variance.

    `follows` says of each row but the first whether it is next to the one before. The factor is
    that of an autoregression, with the correlation pooled over dimensions.
    """
    x = model.x.astype(model.vectors.dtype)
    residuals = model.vectors - np.outer(x, x @ model.vectors / (x @ x))
    products = np.einsum("ij,ij->i", residuals[1:], residuals[:-1])
    found = products[follows].sum() / max(float(squares(residuals).sum()), _TINY)
    # A fitted mean takes away some correlation, and the more so the more there is.
    fitted = (model.basis.shape[1] + 1) / len(x)
    correlation = np.clip(found + fitted * (follows.mean() + 4 * found), 0, _MOST_CORRELATION)
    return float((1 + correlation) / (1 - correlation))


def squares(matrix: _Floats) -> _Floats:
    """Each row's squared length."""
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
