"""P-values for several tests at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

Z_95 = float(ndtri(0.975))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjustment for several tests. A nan is no test, and stays nan."""
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted, kind="stable")[: np.count_nonzero(~np.isnan(adjusted))]
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def false_discovery_rates(p_values: ArrayLike) -> NDArray[np.float64]:
    """Benjamini and Hochberg's q-values. A nan is no test, and stays nan.

    scipy.stats has them too, but refuses nan and is slow to import.
    """
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))][::-1]
    adjusted[order] = np.minimum.accumulate(
        adjusted[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return adjusted
