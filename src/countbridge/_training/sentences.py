"""Turn a prepared stream of ids into sentences that gensim takes as they are meant.

gensim closes every gap before it takes windows. So where gaps must stay open, each pair of a word
and a context becomes a sentence of its own.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.spec import ContextSpec
from countbridge._text.tokens import LINE_END

MAX_SENTENCE = 10_000  # gensim silently drops whatever follows
_SLICE = 1 << 14  # tokens at a time; their pairs become Python lists

Chunks = Iterable[NDArray[np.int32]]


def has_gaps(context: ContextSpec) -> bool:
    """Whether some tokens keep their place in the window without being counted."""
    return context.sub == "clean" or not context.delete_rare


def line_sentences(chunks: Chunks) -> Iterator[list[int]]:
    """The lines of a stream without gaps. A long one is cut, so that gensim reads it all."""
    line: list[int] = []
    for ids in _slices(chunks):
        values, start = ids.tolist(), 0
        for end in np.flatnonzero(ids == LINE_END).tolist():
            line += values[start:end]
            for offset in range(0, len(line), MAX_SENTENCE):
                yield line[offset : offset + MAX_SENTENCE]
            line, start = [], end + 1
        line += values[start:]
        while len(line) > MAX_SENTENCE:
            yield line[:MAX_SENTENCE]
            del line[:MAX_SENTENCE]
    if line:
        yield line


def window_pairs(
    chunks: Chunks, context: ContextSpec, rng: np.random.Generator
) -> Iterator[NDArray[np.int32]]:
    """Arrays of (earlier word, later word), in the text's order.

    With `dyn`, each word draws how far back it reaches, so that a pair at distance k is kept with
    probability (window - k + 1) / window.
    """
    window = context.window
    distances = np.arange(1, window + 1)
    before = np.full(window, LINE_END, dtype=np.int32)
    for piece in _slices(chunks):
        ids = np.concatenate([before, piece])
        before = ids[-window:]
        later = window + np.flatnonzero(piece >= 0)
        earlier = ids[later[:, None] - distances]
        kept = (earlier >= 0) & ~np.logical_or.accumulate(earlier == LINE_END, axis=1)
        if context.dyn == "linear":
            kept &= distances <= rng.integers(1, window + 1, size=(len(later), 1))
        yield np.column_stack([earlier[kept], np.repeat(ids[later], kept.sum(axis=1))])


def _slices(chunks: Chunks) -> Iterator[NDArray[np.int32]]:
    for chunk in chunks:
        for start in range(0, len(chunk), _SLICE):
            yield chunk[start : start + _SLICE]
