"""`cb.compare`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from countbridge._compare.directions import WORST_WORDS, Direction, compare_spaces
from countbridge._errors import CountbridgeError, require_whole
from countbridge._native.matrices import is_sparse
from countbridge._native.threads import thread_count
from countbridge._spaces.accepted_forms import as_space, name_of
from countbridge._spaces.space import Space


class Comparison:
    """What `compare` found. A `direction` is `a_to_b` or `b_to_a`.

    Attributes:
        shared: The number of words in both spaces.
        summary: A row for each direction and method (`ridge`, `procrustes`, `shuffled`), over the
            held-out `words`: `r2` against the mean vector, the mean `cosine`, and the true vector's
            place among all shared words as `median_rank`, `top1` and `top10`. The ranks are of a
            random sample of up to 2,000 words.
        words: A row for each direction and held-out word: the ridge map's `cosine` and, where it
            was measured, `neighbour_rank`; then `procrustes_cosine` and `shuffled_cosine`.
    """

    def __init__(self, a: Space, b: Space, shared: int, directions: dict[str, Direction]) -> None:
        self.shared = shared
        self.summary = _stacked({name: found.summary for name, found in directions.items()})
        self.words = _stacked({name: found.words for name, found in directions.items()})
        inverse = "b_to_a" if is_sparse(a.vectors) else "a_to_b"
        self._dense, self._sparse = (b, a) if inverse == "b_to_a" else (a, b)
        self._inverse = directions[inverse].predict

    def __repr__(self) -> str:
        table = self.summary.round(3).to_string(index=False)
        return f"<Comparison on {self.shared:,} shared words>\n{table}"

    def worst(self, n: int = WORST_WORDS) -> pd.DataFrame:
        """The `n` held-out words in each direction that the ridge map fits worst, by cosine.

        Example:
            >>> comparison.worst(3).shape
            (6, 4)
        """
        ordered = self.words.sort_values(["direction", "cosine"], kind="stable")
        columns = ["direction", "word", "cosine", "neighbour_rank"]
        return ordered.groupby("direction").head(n)[columns].reset_index(drop=True)

    def likely_contexts(self, vector: str | ArrayLike, n: int = 10) -> pd.DataFrame:
        """Read a vector of the dense space, or a word's, as the sparse columns that it predicts.

        Returns the `n` largest `value`s, each with its `column` and `context`. The context is the
        word of the same number if the sparse space is square, as counts are, and else missing.

        Example:
            >>> from scipy import sparse
            >>> counts = cb.Space(a.words, sparse.random_array((200, 200), density=0.1, rng=0))
            >>> list(cb.compare(a, counts).likely_contexts("w7", n=5).columns)
            ['context', 'column', 'value']
        """
        if is_sparse(self._dense.vectors) or not is_sparse(self._sparse.vectors):
            raise CountbridgeError("likely contexts need one dense space and one sparse space")
        if isinstance(vector, str):
            if vector not in self._dense:
                raise CountbridgeError(f"the dense space has no vector for {vector!r}")
            vector = self._dense[vector]
        row, width = np.asarray(vector, np.float32), self._dense.vectors.shape[1]
        if row.shape != (width,) or not np.isfinite(row).all():
            raise CountbridgeError(f"give a vector of {width} finite numbers, or a word")
        [values] = self._inverse(row[None])
        columns = np.argsort(-values, kind="stable")[:n]
        square = len(values) == len(self._sparse)
        contexts = [self._sparse.words[column] if square else None for column in columns]
        return pd.DataFrame({"context": contexts, "column": columns, "value": values[columns]})


def compare(a: Any, b: Any, *, seed: int = 0, threads: int | None = None) -> Comparison:
    """Fit linear maps both ways between two spaces, and score them on held-out words.

    Words are matched exactly, and vectors are taken as they are. Between dense spaces every shared
    word is held out once, in five folds. With a sparse space, up to 500 are.

    Args:
        a, b: Each a `Space` (dense or sparse), gensim's `KeyedVectors`, or a vector file. They must
            share at least 20 words. Dense ones may have up to 4,096 dimensions.
        seed: Picks the folds.
        threads: By default all cores.

    Returns:
        A `Comparison`. An `r2` of 1 is a perfect map, and 0 is no better than the mean vector.

    Example:
        >>> random, words = np.random.default_rng(0), [f"w{number}" for number in range(200)]
        >>> a = cb.Space(words, random.normal(size=(200, 8)))
        >>> b = cb.Space(words, a.vectors @ random.normal(size=(8, 8)))
        >>> comparison = cb.compare(a, b)
        >>> comparison.summary.query("method == 'ridge'")["r2"].round(2).tolist()
        [1.0, 1.0]
    """
    names = name_of(a, "space A"), name_of(b, "space B")
    return compare_named(as_space(a), as_space(b), names, seed, threads)


def compare_named(
    a: Space, b: Space, names: tuple[str, str], seed: int, threads: int | None
) -> Comparison:
    """`names` stand for the spaces in errors and warnings."""
    require_whole("seed", seed, 0)
    return Comparison(a, b, *compare_spaces(a, b, names, seed, thread_count(threads)))


def _stacked(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["direction"]).reset_index(level=0).reset_index(drop=True)
