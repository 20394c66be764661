"""SemEval-2012 Task 2: how typical each pair of words is of a relation."""

import numpy as np
from numpy.typing import NDArray

from countbridge._benchmarks.cosines import Cosines
from countbridge._benchmarks.items import Category
from countbridge._benchmarks.matching import WordMatcher, all_known
from countbridge._stats.spearman import spearman

_NO_OFFSET = 1e-12  # a squared length that only rounding can give
_DECIMALS = 12


def rate_pairs(
    space: Cosines, matcher: WordMatcher, category: Category
) -> NDArray[np.float64] | None:
    """The mean cosine of each pair's offset with the prototypes' offsets, of unit vectors.

    A pair with an unknown word gets 0. None if no prototype is known.
    """
    prototypes = matcher.rows(category.prototypes, 2)
    prototypes = prototypes[all_known(prototypes)]
    if not len(prototypes):
        return None
    pairs = matcher.rows(category.pairs, 2)
    known = all_known(pairs)
    rows, positions = np.unique(np.vstack([prototypes, pairs[known]]).ravel(), return_inverse=True)
    first, second = positions.reshape(-1, 2).T
    cosines = space.gram(rows)
    word_by_offset = cosines[:, second] - cosines[:, first]
    products = word_by_offset[second] - word_by_offset[first]
    squares = np.diag(products)
    lengths = np.sqrt(np.where(squares > _NO_OFFSET, squares, np.inf))
    between = products / np.outer(lengths, lengths)
    ratings = np.zeros(len(pairs))
    ratings[known] = between[len(prototypes) :, : len(prototypes)].mean(axis=1)
    return ratings.round(_DECIMALS)  # ties stay ties


def maxdiff_accuracy(category: Category, ratings: NDArray[np.float64]) -> float:
    """How often the highest and the lowest rated choice are those that people voted for."""
    rated = ratings[category.choices]
    questions = np.arange(len(rated))
    least = category.least[questions, rated.argmin(axis=1)]
    most = category.most[questions, rated.argmax(axis=1)]
    return float((least.mean() + most.mean()) / 2)


def rating_correlation(category: Category, ratings: NDArray[np.float64]) -> float:
    """Ratings that are all alike tell nothing, and count as 0."""
    return float(np.nan_to_num(spearman(ratings, category.gold)))
