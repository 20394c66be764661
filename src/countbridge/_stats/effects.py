"""Effect sizes and significance tests that relate word properties to per-word results.

To control for a variable such as word frequency, the words are sorted by that variable and split
into *strata* of nearly equal size. Words are then compared only within a stratum.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # loads `scipy.stats` lazily, which matters because that takes almost a second
from numpy.typing import ArrayLike, NDArray

from countbridge._native.matrices import unit_rows
from countbridge._stats.bootstrap import Floats, Interval, percentile_interval, resampled_means
from countbridge._stats.corrections import Z_95

_MIN_STRATUM_SIZE = 20
_MAX_STRATA = 100

N_PERMUTATIONS = 9999
FREQUENCY_BIN_SIZE = 50


@dataclass(frozen=True)
class Anova:
    """The result of a one-way analysis of variance."""

    f: float
    df_between: int
    df_within: int
    p: float
    eta2: float  # η², the proportion of variance explained by the groups


@dataclass(frozen=True)
class Correlation:
    """Spearman's rank correlation with its 95% confidence interval."""

    rho: float
    low: float
    high: float


def anova(groups: Sequence[NDArray[np.float64]]) -> Anova:
    """Run a one-way ANOVA, ignoring empty groups.

    F, p and η² are NaN if there are fewer than two groups or there is no within-group variance.
    """
    groups = [group for group in groups if len(group)]
    df_between, df_within = max(len(groups) - 1, 0), sum(map(len, groups)) - len(groups)
    if not df_between or not any(np.ptp(group) for group in groups):
        return Anova(np.nan, df_between, df_within, np.nan, np.nan)
    f, p = map(float, scipy.stats.f_oneway(*groups))
    return Anova(f, df_between, df_within, p, f * df_between / (f * df_between + df_within))


def eta_squared(groups: Sequence[NDArray[np.float64]], seed: int) -> Interval:
    """Return the ANOVA effect size η² and its confidence interval.

    The interval is bootstrapped, because per-word errors are far from normally distributed.
    """
    if np.isnan(estimate := anova(groups).eta2):
        return Interval(np.nan, np.nan, np.nan)
    indicators = np.repeat(np.eye(len(groups)), list(map(len, groups)), axis=1)
    values = np.concatenate(groups)
    compute_r2 = bootstrap_subset_r2(values - values.mean(), {"group": indicators}, seed)
    resampled_eta2 = compute_r2({"group"})[1:]
    return percentile_interval(estimate, resampled_eta2)


def pooled_eta_squared(
    data_sets: Sequence[tuple[Floats, NDArray[Any], Floats]], seed: int
) -> Interval:
    """Return the mean η² of several data sets, controlling for one covariate in each.

    Each data set is three parallel arrays: the outcomes, the group labels and the covariate. Data
    sets that measure the same items are bootstrapped with the same random draws, so the confidence
    interval accounts for the dependence between them.
    """
    eta2_by_data_set = []
    for values, labels, covariate in data_sets:
        order = np.argsort(covariate, kind="stable")
        indicators = np.unique(labels)[1:, None] == labels[order]
        if len(indicators) and len(order) > _MIN_STRATUM_SIZE:
            terms = {"group": np.array([_centre_within_strata(1.0 * row) for row in indicators])}
            eta2_by_data_set.append(
                bootstrap_subset_r2(_centre_within_strata(values[order]), terms, seed)({"group"})
            )
    if not eta2_by_data_set:
        return Interval(np.nan, np.nan, np.nan)
    mean = np.mean(eta2_by_data_set, axis=0)
    return percentile_interval(mean[0], mean[1:])


def _n_strata(n_items: int) -> int:
    return int(np.clip(n_items // _MIN_STRATUM_SIZE, 1, _MAX_STRATA))


def _centre_within_strata(values: Floats) -> Floats:
    """Subtract the stratum mean from `values`, which must be sorted by the control variable."""
    return np.concatenate(
        [stratum - stratum.mean() for stratum in np.array_split(values, _n_strata(len(values)))]
    )


def stratified_spearman(x: ArrayLike, y: ArrayLike, control: ArrayLike) -> Correlation:
    """Return Spearman's correlation within strata of `control`, with a Fisher z interval.

    Stratification removes any smooth effect of the control variable, whereas a partial rank
    correlation would remove only a monotonic one.
    """
    order = np.argsort(control, kind="stable")
    dof = len(order) - _n_strata(len(order)) - 2
    if dof < 1:
        return Correlation(np.nan, np.nan, np.nan)
    x_ranks, y_ranks = (
        _centre_within_strata(scipy.stats.rankdata(values)[order]) for values in (x, y)
    )
    denominator = np.sqrt(np.sum(x_ranks**2) * np.sum(y_ranks**2))
    if not denominator:
        return Correlation(np.nan, np.nan, np.nan)
    rho = float(np.sum(x_ranks * y_ranks) / denominator)
    z = np.arctanh(np.clip(rho, -1 + 1e-12, 1 - 1e-12))
    # 1.06 is the variance correction for rank correlations (Fieller et al. 1957).
    margin = Z_95 * np.sqrt(1.06 / dof)
    return Correlation(rho, float(np.tanh(z - margin)), float(np.tanh(z + margin)))


def bootstrap_subset_r2(
    outcome: Floats, terms: Mapping[str, Floats], seed: int
) -> Callable[[Collection[str]], Floats]:
    """Return a function that computes the R² of `outcome` regressed on any subset of `terms`.

    A term is a named group of regressors, with shape (n_regressors, n_items). Every regression
    includes an intercept.

    The returned function takes term names. Its result is an array of the observed R², followed by
    the R² of each bootstrap resample. All subsets use the same resamples, so their results are
    paired.
    """
    variables = np.vstack([outcome, *terms.values()])
    term_of_regressor = [name for name, regressors in terms.items() for _ in regressors]

    def observed_and_resampled_means(values: Floats) -> Floats:
        return np.append(values.mean(), resampled_means(values, seed=seed))

    means = np.array([observed_and_resampled_means(variable) for variable in variables])
    second_moments = np.array(
        [[observed_and_resampled_means(a * b) for a in variables] for b in variables]
    )
    covariances = (second_moments - means * means[:, None]).transpose(2, 0, 1)

    def compute_r2(names: Collection[str]) -> Floats:
        selected = 1 + np.flatnonzero([term in names for term in term_of_regressor])
        inverse = np.linalg.pinv(covariances[:, selected[:, None], selected], 1e-10, hermitian=True)
        cross_covariance = covariances[:, 0, selected]
        explained = np.einsum("di,dij,dj->d", cross_covariance, inverse, cross_covariance)
        total = covariances[:, 0, 0]
        return np.asarray(explained / np.where(total > 0, total, np.nan))

    return compute_r2


@dataclass(frozen=True)
class GroupSimilarity:
    """The result of a permutation test on the mean pairwise cosine within groups of rows."""

    cosine: float  # observed value
    chance: float  # mean of the null distribution
    chance_high: float  # 95th percentile of the null distribution
    p: float


def group_similarity(
    matrix: NDArray[Any],
    groups: Sequence[NDArray[np.int64]],
    seed: int,
    n_permutations: int = N_PERMUTATIONS,
    bin_size: int = FREQUENCY_BIN_SIZE,
) -> GroupSimilarity:
    """Test whether rows in the same group are more similar than chance, by permutation.

    The statistic is the mean pairwise cosine within a group, averaged over `groups`. The rows of
    `matrix` must be sorted by word frequency, and are permuted only within frequency bins. Words
    of similar frequency have similar rows, so without the bins, even a group of unrelated frequent
    words would appear significant.
    """
    rng = np.random.default_rng(seed)
    cosines = np.mean(
        [_permuted_mean_cosines(matrix, rows, rng, n_permutations, bin_size) for rows in groups],
        axis=0,
    )
    observed, null = cosines[0], cosines[1:]
    return GroupSimilarity(
        float(observed),
        float(null.mean()),
        float(np.quantile(null, 0.95)),
        float(np.mean(cosines >= observed)),
    )


def _permuted_mean_cosines(
    matrix: NDArray[Any],
    rows: NDArray[np.int64],
    rng: np.random.Generator,
    n_permutations: int,
    bin_size: int,
) -> Floats:
    """Return the mean pairwise cosine of `rows`, followed by that mean under each permutation."""
    n_bins = max(1, len(matrix) // bin_size)
    edges = np.arange(n_bins + 1) * len(matrix) // n_bins
    row_bins = np.searchsorted(edges, rows, side="right") - 1
    # Avoid looping over pairs: Σ_{i≠j} vᵢ·vⱼ = |Σ vᵢ|² − Σ |vᵢ|².
    vector_sums = np.zeros((n_permutations + 1, matrix.shape[1]))
    squared_norm_sums = np.zeros(n_permutations + 1)
    for bin_index in np.unique(row_bins):
        vectors = unit_rows(matrix[edges[bin_index] : edges[bin_index + 1]]).astype(np.float64)
        observed_rows = rows[row_bins == bin_index] - edges[bin_index]
        permutations = np.argsort(rng.random((n_permutations, len(vectors))), axis=1)
        random_rows = permutations[:, : len(observed_rows)]
        squared_norms = np.sum(vectors**2, axis=1)
        for indices in np.sort(np.vstack([observed_rows, random_rows]), axis=1).T:
            vector_sums += vectors[indices]
            squared_norm_sums += squared_norms[indices]
    return np.asarray(
        (np.sum(vector_sums**2, axis=1) - squared_norm_sums) / (len(rows) * (len(rows) - 1))
    )
