"""Gives each use of a word a vector, à la carte (Khodak et al. 2018): from its window alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.training_set import Join
from countbridge._contrast.concordance import Concordance, Uses
from countbridge._io.progress import track
from countbridge._native.matrices import row_offsets, unit_rows
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.products import multiply
from countbridge._text.tokens import Tokens

_MOST_CONTEXTS = 100_000
_TRAINING_WORDS, _TRAINING_USES = 5000, 100

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Embedder:
    """The matrices have a row for each of `words`: those with a vector, by falling count."""

    concordance: Concordance
    words: list[str]
    counts: NDArray[np.int64]
    vectors: _Matrix  # centred, and at unit length
    contributions: _Matrix  # what a word adds to a use in whose window it stands

    def embed(self, uses: Uses) -> _Matrix:
        """A unit vector for each use, or zeros if no word of its window has a vector."""
        contexts = self.concordance.contexts(uses, len(self.words))
        return np.asarray(unit_rows(contexts @ self.contributions))


def learn_embedder(tokens: Tokens, joined: Join, threads: int) -> Embedder:
    """Regress the commonest words' vectors on the mean vectors of their windows."""
    words = joined.shared[:_MOST_CONTEXTS]
    concordance = Concordance(tokens, list(dict.fromkeys([*words, *joined.counts])))
    counts = np.array([joined.counts[word] for word in words])
    vectors = unit_rows(joined.vectors(words))
    centred = vectors - (counts / counts.sum()).astype(np.float32) @ vectors
    vectors -= vectors.mean(axis=0)
    weights, columns = [], []
    for word in track(words[:_TRAINING_WORDS], "learning to embed uses", unit="word"):
        uses = concordance.find([(word,)])
        contexts = concordance.contexts(uses[:: -(-len(uses) // _TRAINING_USES)], len(words))
        weights.append(contexts.data / (contexts.data.sum() or 1))
        columns.append(contexts.indices)
    pooled = np.hstack(weights), np.hstack(columns), row_offsets(np.array([*map(len, columns)]))
    means = multiply(sparse.csr_array(pooled, shape=(len(columns), len(words))), centred, threads)
    say = np.sqrt(np.minimum(counts[: len(means), None], _TRAINING_USES))
    transform = _transform(say * means, say * vectors[: len(means)])
    return Embedder(concordance, words, counts, unit_rows(vectors), centred @ transform)


def _transform(windows: NDArray[np.float64], targets: NDArray[np.float64]) -> _Matrix:
    """Ridge towards plain averaging, which is what little text should fall back on."""
    squares = float(np.sum(windows**2)) or 1.0
    scale = abs(float(np.sum(windows * targets))) / squares
    rest, _ = DirectRidge(windows).solve(targets - scale * windows, squares / len(windows))
    return rest + scale * np.eye(len(rest), dtype=np.float32)
