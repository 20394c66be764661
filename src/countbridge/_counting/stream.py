"""The token stream as the window sees it: after `fraction`, `delete_rare` and `sub`.

A token's fate depends on the seed and its position alone, so any stretch of the corpus can be
prepared apart from the rest, with the same result.
"""

from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.spec import ContextSpec
from countbridge._io.folders import release_pages
from countbridge._native.jit import kernel, splitmix
from countbridge._native.threads import map_in_threads, run_in_threads, spans
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import GAP, Vocabulary

FRACTION_STRETCH = 1000  # `fraction` keeps or drops so many positions at a time
_CHUNK = 1 << 20


class PreparedStream:
    """Vocabulary ids, GAP and LINE_END, addressed by position in `tokens.ids`."""

    def __init__(self, tokens: Tokens, vocab: Vocabulary, context: ContextSpec) -> None:
        self.size = len(tokens.ids)
        self._ids = tokens.ids
        self._context = context
        index = vocab.index
        words = map(index.get, tokens.types, repeat(GAP))
        self._word_of = np.fromiter(chain([LINE_END], words), np.int32)  # by type id plus 1
        # Several types may stand for one word.
        self.highest_count = int(
            np.bincount(self._word_of[1:] - GAP, tokens.counts, 3)[-GAP:].max()
        )
        self._words, self._keep = len(vocab), np.ones(0)  # empty unless tokens are subsampled
        self._resident = 0  # positions read since the pages were last given back
        if context.sub != "none":
            threshold = context.sub_threshold * float(vocab.counts.sum())
            self._keep = np.sqrt(threshold / np.maximum(vocab.counts, 1))

    def read(self, start: int, stop: int) -> NDArray[np.int32]:
        """What is left of the positions from `start` up to `stop`."""
        prepared = np.empty(stop - start, np.int32)
        return prepared[: self._read_into(prepared, start, stop)]

    def word_counts(self, threads: int) -> NDArray[np.int64]:
        """How often each word is left."""

        def count(some: slice) -> NDArray[np.int64]:
            return np.bincount(self.read(some.start, some.stop) - GAP, minlength=self._words - GAP)

        return np.asarray(sum(map_in_threads(count, spans(self.size, _CHUNK), threads)))[-GAP:]

    def with_margins(
        self, start: int, stop: int, width: int, threads: int = 1
    ) -> NDArray[np.int32]:
        """A stretch between margins of exactly `width` neighbouring entries."""
        prepared = np.empty(stop - start + 2 * width, np.int32)

        def read(some: slice) -> int:
            return self._read_into(
                prepared[width + some.start :], start + some.start, start + some.stop
            )

        parts, length = spans(stop - start, _CHUNK), 0
        for some, kept in zip(parts, run_in_threads(read, parts, threads), strict=True):
            if length < some.start:  # close the gap that removed tokens have left
                prepared[width + length :][:kept] = prepared[width + some.start :][:kept]
            length += kept
        prepared[:width] = self._margin(start, width, forwards=False)[::-1]
        prepared[width + length : 2 * width + length] = self._margin(stop, width, forwards=True)
        return prepared[: 2 * width + length]

    def _margin(self, edge: int, width: int, *, forwards: bool) -> NDArray[np.int32]:
        """The entries next to `edge`, nearest first. Removed tokens may put them far away."""
        found = np.empty(0, np.int32)
        step = width
        end = self.size if forwards else 0
        while len(found) < width and edge != end and LINE_END not in found:
            far = min(edge + step, end) if forwards else max(edge - step, end)
            more = self.read(edge, far) if forwards else self.read(far, edge)[::-1]
            found = np.concatenate([found, more])
            edge, step = far, min(2 * step, _CHUNK)
        return np.concatenate([found, np.full(width, LINE_END, np.int32)])[:width]

    def _read_into(self, prepared: NDArray[np.int32], start: int, stop: int) -> int:
        context = self._context
        length = 0
        for first in range(start, stop, _CHUNK):
            length += _prepare(
                self._ids[first : min(first + _CHUNK, stop)],
                first,
                self._word_of,
                self._keep,
                np.uint64(context.seed % 2**64),
                context.sub == "dirty",
                bool(context.delete_rare),
                float(context.fraction),
                prepared[length:],
            )
            self._resident += min(_CHUNK, stop - first)
            if self._resident >= _CHUNK:  # a release looks through the whole map
                self._resident = 0
                release_pages(self._ids)
        return length


def prepared_chunks(
    tokens: Tokens, vocab: Vocabulary, context: ContextSpec
) -> Iterator[NDArray[np.int32]]:
    """The whole stream, in bounded chunks that end at a line end unless the line is huge.

    A line whose tokens were all removed leaves two LINE_END in a row.
    """
    stream = PreparedStream(tokens, vocab, context)
    start = 0
    while start < stream.size:
        stop = min(start + _CHUNK, stream.size)
        if stop < stream.size:
            stop -= int(np.argmax(tokens.ids[start:stop][::-1] == LINE_END))
        if len(chunk := stream.read(start, stop)):
            yield chunk
        start = stop


@kernel(allocates=False)
def _prepare(
    ids: NDArray[np.int32],
    offset: int,
    word_of: NDArray[np.int32],
    keep: NDArray[np.float64],
    seed: np.uint64,
    dirty: bool,
    delete_rare: bool,
    fraction: float,
    prepared: NDArray[np.int32],
) -> int:
    state = splitmix(seed, 0)
    length = 0
    for at in range(len(ids)):
        position = offset + at
        if fraction < 1:
            stretch = position // FRACTION_STRETCH
            if np.ceil((stretch + 1) * fraction) == np.ceil(stretch * fraction):
                if position % FRACTION_STRETCH == 0:  # no window may span what is left out
                    prepared[length] = LINE_END
                    length += 1
                continue
        word = word_of[np.uint64(ids[at] + 1)]
        is_kept = (word != GAP) | (not delete_rare)  # with no branch to mispredict
        if len(keep) and word >= 0 and keep[word] < 1:
            draw = (splitmix(state, position) >> np.uint64(11)) * 2.0**-53
            if draw >= keep[word]:
                if dirty:
                    continue
                word = GAP
        prepared[np.uint64(length)] = word
        length += is_kept
    return length
