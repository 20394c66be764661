"""Finds a word's uses, and gives each a vector from its window: à la carte (Khodak et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.kernels import positions_by_word
from countbridge._io.folders import release_pages
from countbridge._io.progress import track
from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    aligned_zeros,
    as_tile,
    fma,
    load,
    prefetch,
    splat,
    store,
    total,
)
from countbridge._native.matrices import unit_rows
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.tall import times
from countbridge._spaces.matching import Overlap
from countbridge._text.tokens import LINE_END, Tokens

_MAX_CONTEXTS = 100_000
_TRAINING_WORDS, _TRAINING_USES = 5000, 100

_AHEAD = 4  # uses whose text is prefetched

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Uses:
    """Runs of tokens, in the order of the corpus."""

    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    own: NDArray[np.intp]  # the words that are never their own context

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, some: slice | NDArray[Any]) -> "Uses":
        return Uses(self.starts[some], self.ends[some], self.own)


class Concordance:
    """An index of where each word stands. A word's number is its place in `words`."""

    def __init__(self, tokens: Tokens, words: Sequence[str], window: int) -> None:
        self._window = window
        self._numbers = {word: number for number, word in enumerate(words)}
        # Several types may be one word. LINE_END is -1, so it looks up the last entry.
        numbers = [self._numbers.get(form, LINE_END) for form in tokens.types]
        self._ids = np.array([*numbers, LINE_END], np.int32)[tokens.ids]
        release_pages(tokens.ids)
        self._firsts, self._positions = positions_by_word(self._ids, len(words))

    def find(self, variants: Sequence[tuple[str, ...]]) -> Uses:
        """The uses of any of these phrases. One that lies inside another is no second use."""
        known = (each for each in variants if all(word in self._numbers for word in each))
        patterns = [[self._numbers[word] for word in each] for each in known]
        starts, ends = np.concatenate([np.zeros((2, 0), np.intp), *map(self._spans, patterns)], 1)
        own = np.array([each[0] for each in patterns if len(each) == 1], np.intp)
        if len(patterns) < 2:
            return Uses(starts, ends, own)
        order = np.lexsort((-ends, starts))
        return Uses(starts, ends, own)[
            order[np.diff(np.maximum.accumulate(ends[order]), prepend=-1) > 0]
        ]

    def window_means(
        self, uses: Uses, tile: _Matrix, rows: NDArray[np.intp], size: int, are_units: bool
    ) -> tuple[_Matrix, _Matrix]:
        """For so many rows, the weighted mean of the vectors around their uses, and its weight.

        `tile` has the vectors of the first words, and a word at distance k weighs 1/k. `rows` has
        each use's row. If uses `are_units`, each one's sum is scaled to length 1, and weighs 1.
        """
        means, weights = aligned_zeros(size, tile.shape[1]), np.zeros(size, np.float32)
        starts, ends = np.ascontiguousarray(uses.starts), np.ascontiguousarray(uses.ends)
        _add_windows(
            self._ids, starts, ends, rows, uses.own, self._window, tile, are_units, means, weights
        )
        return means, weights

    def _spans(self, pattern: list[int]) -> NDArray[np.intp]:
        first, last = self._firsts[pattern[0] : pattern[0] + 2]
        starts = self._positions[first:last].astype(np.intp)
        for offset, word in enumerate(pattern[1:], 1):
            starts = starts[self._at(starts + offset) == word]
        return np.array([starts, starts + len(pattern)], np.intp)

    def _at(self, positions: NDArray[np.intp]) -> NDArray[np.int32]:
        # The text's last entry is a line end, and stands in for whatever lies beyond either end.
        return self._ids[np.clip(positions, -1, len(self._ids) - 1)]


@dataclass(frozen=True, eq=False)
class Embedder:
    """The matrices have a row for each of `words`: those with a vector, by falling count."""

    concordance: Concordance
    words: list[str]
    counts: NDArray[np.int64]
    centre: _Matrix  # the mean of their vectors at unit length
    vectors: _Matrix  # centred, and at unit length
    contributions: _Matrix  # what a word adds to a use in whose window it stands, as a tile

    def embed(self, uses: Uses) -> _Matrix:
        """A unit vector for each use, or zeros if no word of its window has a vector."""
        return self.means(uses, np.arange(len(uses)), len(uses))[0]

    def means(self, uses: Uses, rows: NDArray[np.intp], size: int) -> tuple[_Matrix, _Matrix]:
        """For so many rows, the mean of their uses' unit vectors, and how many uses have one."""
        means, counts = self.concordance.window_means(uses, self.contributions, rows, size, True)
        return means[:, : self.vectors.shape[1]], counts


def learn_embedder(tokens: Tokens, overlap: Overlap, window: int, threads: int) -> Embedder:
    """Regress the commonest words' vectors on the mean vectors of their windows."""
    words = overlap.shared[:_MAX_CONTEXTS]
    concordance = Concordance(tokens, list(dict.fromkeys([*words, *overlap.counts])), window)
    counts = np.array([overlap.counts[word] for word in words])
    vectors = unit_rows(overlap.vectors(words))
    centred = vectors - (counts / counts.sum()).astype(np.float32) @ vectors
    centre = vectors.mean(axis=0)
    vectors -= centre
    tile, found = as_tile(centred), []
    for word in track(words[:_TRAINING_WORDS], "learning to embed uses", unit="word"):
        uses = concordance.find([(word,)])
        uses = uses[:: -(-len(uses) // _TRAINING_USES)]
        found.append(concordance.window_means(uses, tile, 0 * uses.starts, 1, False)[0])
    means = np.vstack(found)[:, : centred.shape[1]]
    root_weight = np.sqrt(np.minimum(counts[: len(means), None], _TRAINING_USES))
    transform = _transform(root_weight * means, root_weight * vectors[: len(means)])
    contributions = as_tile(times(centred, transform, threads))
    return Embedder(concordance, words, counts, centre, unit_rows(vectors), contributions)


def _transform(windows: NDArray[np.float64], targets: NDArray[np.float64]) -> _Matrix:
    """Ridge towards plain averaging, which is what little text should fall back on."""
    squares = float(np.sum(windows**2)) or 1.0
    scale = abs(float(np.sum(windows * targets))) / squares
    rest, _ = DirectRidge(windows).solve(targets - scale * windows, squares / len(windows))
    return rest + scale * np.eye(len(rest), dtype=np.float32)


@kernel()
def _add_windows(
    ids: NDArray[np.int32],
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
    rows: NDArray[np.intp],
    own: NDArray[np.intp],
    window: int,
    tile: _Matrix,
    are_units: bool,
    means: _Matrix,
    weights: _Matrix,
) -> None:
    width = tile.shape[1]
    words, shares = np.empty(2 * window, np.int64), np.empty(2 * window, np.float32)
    summed = np.empty(width, np.float32)
    for use in range(len(starts)):
        prefetch(ids, starts[min(use + _AHEAD, len(starts) - 1)])
        count = _list_window(ids, starts[use], ends[use], own, len(tile), words, shares)
        length = _weighted_sum(tile, words, shares, count, summed)
        if not length:
            continue
        weight = 1.0 if are_units else shares[:count].sum()
        scale = splat(1 / (length if are_units else weight))
        weights[rows[use]] += weight
        pull = splat(weight / weights[rows[use]])  # of a running mean
        for lane in range(0, width, LANES):
            old = load(means, rows[use] * width + lane)
            change = load(summed, lane) * scale - old
            store(means, rows[use] * width + lane, fma(pull, change, old))


@kernel(allocates=False)
def _list_window(
    ids: NDArray[np.int32],
    start: int,
    end: int,
    own: NDArray[np.intp],
    known: int,
    words: NDArray[np.int64],
    shares: _Matrix,
) -> int:
    """Fill `words` with a use's contexts and `shares` with their weights. Returns their number."""
    count = 0
    for side in (-1, 1):
        for distance in range(1, len(words) // 2 + 1):
            # The text's last entry is a line end, and so also stands before its first.
            word = ids[start - distance if side < 0 else end - 1 + distance]
            if word == LINE_END:
                break
            is_context = word < known
            for other in own:
                is_context &= word != other
            words[count], shares[count] = word, 1 / distance
            count += is_context
    return count


@kernel(allocates=False)
def _weighted_sum(
    tile: _Matrix, words: NDArray[np.int64], shares: _Matrix, count: int, summed: _Matrix
) -> float:
    """Fill `summed`, and return its length."""
    squares, width = splat(0.0), tile.shape[1]
    for lane in range(0, width, LANES):
        part = splat(0.0)
        for at in range(np.uint64(count)):
            part = fma(splat(shares[at]), load(tile, words[at] * width + lane), part)
        store(summed, lane, part)
        squares = fma(part, part, squares)
    return float(np.sqrt(total(squares)))
