"""The filtered token stream over which context windows are formed.

`ContextSpec` sets three filters: using only part of the corpus (`fraction`), removing
out-of-vocabulary tokens (`delete_rare`), and subsampling frequent words (`sub`).

Whether a token is kept depends only on its word, its position and the seed. The result is therefore
the same however the corpus is split into ranges.
"""

from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.spec import ContextSpec
from countbridge._io.folders import release_pages
from countbridge._native.jit import kernel, splitmix
from countbridge._native.threads import batch_slices, map_in_threads, run_in_threads
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import GAP, Vocabulary

_FRACTION_BLOCK_SIZE = 1000  # `fraction` keeps or drops whole blocks of this many tokens
_CHUNK_SIZE = 1 << 20


class FilteredStream:
    """A filtered stream of word ids, which are indices into the vocabulary.

    Positions refer to the unfiltered corpus, `tokens.ids`, which holds the ids of token types.

    The stream also contains two special ids. LINE_END (-1) ends a line, and GAP (-2) marks a
    dropped token that still takes up its position in the context window.
    """

    def __init__(self, tokens: Tokens, vocab: Vocabulary, context: ContextSpec) -> None:
        self.size = len(tokens.ids)
        self._ids = tokens.ids
        self._context = context
        index = vocab.index
        word_ids = map(index.get, tokens.types, repeat(GAP))
        # Indexed by type id + 1, so that LINE_END (-1) maps to itself.
        self._type_to_word = np.fromiter(chain([LINE_END], word_ids), np.int32)
        # Several token types may map to the same word, so sum their counts. `bincount` needs
        # non-negative ids, so shift them up by 2 (-GAP), then drop the bins of the two special ids.
        self.max_word_count = int(
            np.bincount(self._type_to_word[1:] - GAP, tokens.counts, 3)[-GAP:].max()
        )
        # `_keep_probability` stays empty if subsampling is off.
        self._n_words, self._keep_probability = len(vocab), np.ones(0)
        # `tokens.ids` may be memory-mapped. Its pages are released as it is read, to save memory.
        self._n_read_since_release = 0
        if context.sub != "none":
            threshold = context.sub_threshold * float(vocab.counts.sum())
            self._keep_probability = np.sqrt(threshold / np.maximum(vocab.counts, 1))

    def read(self, start: int, stop: int) -> NDArray[np.int32]:
        """Return the filtered ids of positions [start, stop)."""
        ids = np.empty(stop - start, np.int32)
        return ids[: self._read_into(ids, start, stop)]

    def word_counts(self, threads: int) -> NDArray[np.int64]:
        """Return the frequency of each word after filtering."""

        def count(span: slice) -> NDArray[np.int64]:
            return np.bincount(
                self.read(span.start, span.stop) - GAP, minlength=self._n_words - GAP
            )

        return np.asarray(
            sum(map_in_threads(count, batch_slices(self.size, _CHUNK_SIZE), threads))
        )[-GAP:]

    def read_with_margins(
        self, start: int, stop: int, width: int, threads: int = 1
    ) -> NDArray[np.int32]:
        """Return the filtered ids of [start, stop), plus exactly `width` ids on each side."""
        ids = np.empty(stop - start + 2 * width, np.int32)

        def read(span: slice) -> int:
            return self._read_into(ids[width + span.start :], start + span.start, start + span.stop)

        spans, length = batch_slices(stop - start, _CHUNK_SIZE), 0
        for span, n_kept in zip(spans, run_in_threads(read, spans, threads), strict=True):
            if length < span.start:  # compact the array if tokens were removed
                ids[width + length :][:n_kept] = ids[width + span.start :][:n_kept]
            length += n_kept
        ids[:width] = self._read_margin(start, width, forwards=False)[::-1]
        ids[width + length : 2 * width + length] = self._read_margin(stop, width, forwards=True)
        return ids[: 2 * width + length]

    def _read_margin(self, edge: int, width: int, *, forwards: bool) -> NDArray[np.int32]:
        """Return the `width` filtered ids next to `edge`, nearest first, padded with LINE_END.

        Filtering may remove many tokens, so the read size doubles until enough ids are found.
        """
        margin = np.empty(0, np.int32)
        step = width
        end = self.size if forwards else 0
        while len(margin) < width and edge != end and LINE_END not in margin:
            next_edge = min(edge + step, end) if forwards else max(edge - step, end)
            ids = self.read(edge, next_edge) if forwards else self.read(next_edge, edge)[::-1]
            margin = np.concatenate([margin, ids])
            edge, step = next_edge, min(2 * step, _CHUNK_SIZE)
        return np.concatenate([margin, np.full(width, LINE_END, np.int32)])[:width]

    def _read_into(self, out: NDArray[np.int32], start: int, stop: int) -> int:
        """Write the filtered ids of [start, stop) to `out`, and return the number written."""
        context = self._context
        length = 0
        for chunk_start in range(start, stop, _CHUNK_SIZE):
            length += _filter_tokens(
                self._ids[chunk_start : min(chunk_start + _CHUNK_SIZE, stop)],
                chunk_start,
                self._type_to_word,
                self._keep_probability,
                np.uint64(context.seed % 2**64),
                context.sub == "dirty",
                bool(context.delete_rare),
                float(context.fraction),
                out[length:],
            )
            self._n_read_since_release += min(_CHUNK_SIZE, stop - chunk_start)
            # Release pages only now and then, because each release scans the whole memory map.
            if self._n_read_since_release >= _CHUNK_SIZE:
                self._n_read_since_release = 0
                release_pages(self._ids)
        return length


def filtered_chunks(
    tokens: Tokens, vocab: Vocabulary, context: ContextSpec
) -> Iterator[NDArray[np.int32]]:
    """Yield the whole filtered stream in chunks of bounded size.

    Chunks end at line boundaries, unless a line is longer than a chunk. A line whose tokens were
    all removed leaves two consecutive LINE_END ids.
    """
    stream = FilteredStream(tokens, vocab, context)
    start = 0
    while start < stream.size:
        stop = min(start + _CHUNK_SIZE, stream.size)
        if stop < stream.size:
            stop -= int(np.argmax(tokens.ids[start:stop][::-1] == LINE_END))
        if len(chunk := stream.read(start, stop)):
            yield chunk
        start = stop


@kernel(allocates=False)
def _filter_tokens(
    ids: NDArray[np.int32],
    offset: int,
    type_to_word: NDArray[np.int32],
    keep_probability: NDArray[np.float64],
    seed: np.uint64,
    dirty: bool,
    delete_rare: bool,
    fraction: float,
    out: NDArray[np.int32],
) -> int:
    """Map type ids to word ids, filter them into `out`, and return the number written.

    `offset` is the corpus position of `ids[0]`. A token that subsampling drops is deleted if
    `dirty` is set, and otherwise becomes a GAP.
    """
    state = splitmix(seed, 0)
    length = 0
    for i in range(len(ids)):
        position = offset + i
        if fraction < 1:
            block = position // _FRACTION_BLOCK_SIZE
            if np.ceil((block + 1) * fraction) == np.ceil(block * fraction):
                if position % _FRACTION_BLOCK_SIZE == 0:  # windows must not span a dropped block
                    out[length] = LINE_END
                    length += 1
                continue
        word = type_to_word[np.uint64(ids[i] + 1)]
        is_kept = (word != GAP) | (not delete_rare)  # branch-free, to avoid mispredictions
        if len(keep_probability) and word >= 0 and keep_probability[word] < 1:
            uniform = (splitmix(state, position) >> np.uint64(11)) * 2.0**-53
            if uniform >= keep_probability[word]:
                if dirty:
                    continue
                word = GAP
        out[np.uint64(length)] = word
        length += is_kept
    return length
