"""The best recipe's map of spelling: a ridge from n-grams, solved in as few unknowns as it has."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Spelling
from countbridge._bridge.material import Material, SparseRidge
from countbridge._bridge.packed import pack
from countbridge._bridge.spelling import choose_ngrams, spelling_rows

_PENALTY = 0.5  # n·l2
_COLUMNS_AT_ONCE = 32  # the solver keeps a dozen copies of them, and that is `fit`'s peak of memory


def learn_spelling(words: list[str], material: Material) -> Spelling:
    """The map from these words' n-grams to their centred vectors."""
    ngrams, idf = choose_ngrams(words)
    source = spelling_rows(words, ngrams, idf)
    # k equal columns get equal weights, so one that is √k times as long can stand for them all.
    columns, sets = _distinct_columns(source)
    roots = np.sqrt(np.bincount(sets)).astype(np.float32)
    source = sparse.csr_array(source[:, columns] * roots)
    weights = _ridge(source, material.centred(words), material)
    weights /= roots[:, None]
    return Spelling(ngrams, idf, pack(weights), sets, sorted(words))


def _distinct_columns(rows: sparse.csr_array) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """One column for each set of equal ones, and the number of each column's set."""
    fingerprints = np.random.default_rng(0).random(rows.shape[0]) @ (rows > 0)
    _, first, sets = np.unique(fingerprints, return_index=True, return_inverse=True)
    # In their old order, the commonest lie together in the cache.
    return np.sort(first), np.argsort(np.argsort(first))[sets].astype(np.int32)


def _ridge(
    source: sparse.csr_array, targets: NDArray[np.float16], material: Material
) -> NDArray[np.float16]:
    """A column that only one word has is no unknown: it takes a share of that word's error.

    With value v, it leaves the word λ / (λ + v²) of its say about the other columns.
    """
    is_shared = np.bincount(source.indices, minlength=source.shape[1]) > 1
    shared, own = source[:, is_shared], source[:, ~is_shared]
    slack = _PENALTY + own.power(2).sum(axis=1)[:, None]
    root_say = np.sqrt(_PENALTY / slack)
    ridge = SparseRidge(sparse.csr_array(shared * root_say), material)
    weights = np.empty((source.shape[1], targets.shape[1]), np.float16)
    for start in range(0, targets.shape[1], _COLUMNS_AT_ONCE):
        tile = slice(start, start + _COLUMNS_AT_ONCE)
        weights[is_shared, tile] = solved = ridge.solve(root_say * targets[:, tile], _PENALTY)
        errors = targets[:, tile] - shared @ solved.astype(np.float32)
        weights[~is_shared, tile] = own.T @ (errors / slack)
    return weights
