"""Exact co-occurrence counts. Weights are integers, so sums do not depend on their order."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.row_kernels import count_rows, sum_rows
from countbridge._counting.rows import Rows, joined
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stream import PreparedStream
from countbridge._errors import CountbridgeError
from countbridge._io.progress import progress
from countbridge._native.threads import thread_count
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Past this distance 1/k is rounded to a multiple of 1 / 232,792,560. A common denominator for more
# would overflow 64 bits on a large corpus.
_LONGEST_EXACT_HARMONIC = 22
_CHUNK_IN_MEMORY = 1 << 25


def weight_scale(context: ContextSpec) -> int:
    """Stored counts are the true, weighted counts times this."""
    if context.dyn == "harmonic":
        return math.lcm(*range(1, min(context.window, _LONGEST_EXACT_HARMONIC) + 1))
    return context.window if context.dyn == "linear" else 1


def count_cooccurrences(
    tokens: Tokens, vocab: Vocabulary, context: ContextSpec, threads: int | None = None
) -> csr_array:
    """The symmetric int64 matrix, in memory. It is all zeros if the corpus has no pair."""
    workers = thread_count(threads)
    chunks = map(joined, count_chunks(tokens, vocab, context, workers, _CHUNK_IN_MEMORY))
    total = next(chunks)
    for chunk in chunks:
        total = joined(sum_rows([total, chunk], workers))
    return total.as_csr()


def count_chunks(
    tokens: Tokens,
    vocab: Vocabulary,
    context: ContextSpec,
    threads: int,
    chunk_size: int,
    shard: tuple[int, int] = (0, 1),
) -> Iterator[Iterator[Rows]]:
    """One matrix, as blocks of rows, for each chunk of a shard of the corpus; at least one.

    A pair belongs to the chunk that holds its word, wherever its context lies.
    """
    number, shards = shard
    if not 0 <= number < shards:
        raise CountbridgeError(f"there is no shard {number} among {shards}, numbered from 0")
    if not len(vocab):
        raise CountbridgeError("the vocabulary is empty, so there is nothing to count")
    weights = _distance_weights(context)
    if 2 * int(weights.sum()) * int(tokens.counts.max(initial=0)) >= 2**63:
        raise CountbridgeError(f"counts at window {context.window} could pass 2^63; narrow it")
    stream = PreparedStream(tokens, vocab, context)
    first, last = (stream.size * edge // shards for edge in (number, number + 1))
    chunks = max(1, math.ceil((last - first) / chunk_size))
    edges = [first + (last - first) * edge // chunks for edge in range(chunks + 1)]
    with progress("counting", last - first, "token") as advance:
        for start, stop in pairwise(edges):
            ids = stream.with_margins(start, stop, context.window)
            yield count_rows(ids, weights, len(vocab), threads)
            del ids  # before the next chunk is read
            advance(stop - start)


def _distance_weights(context: ContextSpec) -> NDArray[np.int64]:
    scale = weight_scale(context)
    distances = np.arange(1, context.window + 1, dtype=np.int64)
    if context.dyn == "harmonic":
        return (scale + distances // 2) // distances
    return context.window + 1 - distances if context.dyn == "linear" else np.ones_like(distances)
