"""The share of a variance that some regressors explain, on the data and on each resample."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from countbridge._stats.bootstrap import Floats, resampled_means


def explained_shares(
    outcome: Floats, terms: Mapping[str, Floats], seed: int
) -> Callable[[Collection[str]], Floats]:
    """A function from the names of terms to R²: first the estimate, and then the paired draws.

    A term is some regressors by items. Every regression has an intercept.
    """
    columns = np.vstack([outcome, *terms.values()])
    owners = [name for name, regressors in terms.items() for _ in regressors]

    def means(values: Floats) -> Floats:
        return np.append(values.mean(), resampled_means(values, seed=seed))

    centres = np.array([means(column) for column in columns])
    moments = np.array([[means(first * second) for first in columns] for second in columns])
    covariances = (moments - centres * centres[:, None]).transpose(2, 0, 1)

    def share(names: Collection[str]) -> Floats:
        used = 1 + np.flatnonzero([owner in names for owner in owners])
        inverse = np.linalg.pinv(covariances[:, used[:, None], used], 1e-10, hermitian=True)
        with_outcome = covariances[:, 0, used]
        explained = np.einsum("di,dij,dj->d", with_outcome, inverse, with_outcome)
        total = covariances[:, 0, 0]
        return np.asarray(explained / np.where(total > 0, total, np.nan))

    return share
