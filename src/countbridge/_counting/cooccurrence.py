"""Exact co-occurrence counts, in memory or in bounded memory with spills to disk.

Weights are integers, so sums do not depend on their order, nor on how the corpus is cut.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.kernels import count_rows, sum_rows
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stored import CountRows, Counts, stacked
from countbridge._counting.stream import PreparedStream
from countbridge._errors import CountbridgeError, warn
from countbridge._io.folders import ScratchArray
from countbridge._io.paths import StrPath
from countbridge._io.progress import progress, track
from countbridge._native.threads import thread_count
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Past this distance 1/k is rounded to a multiple of 1 / 232,792,560. A common denominator for more
# would overflow 64 bits on a large corpus.
_LONGEST_EXACT_HARMONIC = 22
CHUNK_IN_MEMORY = 1 << 27

_FAN_IN = 16  # matrices summed at a time

# What the process holds, in bytes, rounded up from measurements.
_INTERPRETER = 220 * 10**6
_PER_THREAD = 60 * 10**6
_PER_TYPE = 100
_PER_WORD = 150 + 16 * _FAN_IN
_PER_TOKEN = 9  # of the chunk in hand
_SMALLEST_CHUNK = 1 << 20
_LARGEST_CHUNK = 1 << 30  # positions within a chunk are 32-bit
_NOT_ONE_COUNT = "these are not the distinct shards of one count; delete them and count again"


def weight_scale(context: ContextSpec) -> int:
    """Stored counts are the true, weighted counts times this."""
    if context.dyn == "harmonic":
        return math.lcm(*range(1, min(context.window, _LONGEST_EXACT_HARMONIC) + 1))
    return context.window if context.dyn == "linear" else 1


def count_cooccurrences(
    tokens: Tokens, vocab: Vocabulary, context: ContextSpec, threads: int | None = None
) -> csr_array:
    """The symmetric int64 matrix, in memory. It is all zeros if the corpus has no pair."""
    return stacked(cooccurrence_blocks(tokens, vocab, context, thread_count(threads))).as_csr()


def cooccurrence_blocks(
    tokens: Tokens, vocab: Vocabulary, context: ContextSpec, threads: int, left_only: bool = False
) -> Iterator[CountRows]:
    """The same matrix in blocks of rows, for a caller that need not hold it whole."""
    chunks = count_chunks(tokens, vocab, context, threads, CHUNK_IN_MEMORY, left_only=left_only)
    total = next(chunks)
    for chunk in chunks:
        total = sum_rows([stacked(total), stacked(chunk)], threads)
    return total


def count_chunks(
    tokens: Tokens,
    vocab: Vocabulary,
    context: ContextSpec,
    threads: int,
    chunk_size: int,
    shard: tuple[int, int] = (0, 1),
    left_only: bool = False,
) -> Iterator[Iterator[CountRows]]:
    """One matrix, as blocks of rows, for each chunk of a shard of the corpus; at least one.

    A pair belongs to the chunk that holds its word, wherever its context lies. With `left_only`,
    only the contexts before a word are counted.
    """
    number, shards = shard
    if not 0 <= number < shards:
        raise CountbridgeError(f"there is no shard {number} among {shards}, numbered from 0")
    if not len(vocab):
        raise CountbridgeError("the vocabulary is empty, so there is nothing to count")
    stream, weights = PreparedStream(tokens, vocab, context), _distance_weights(context)
    bound = 2 * int(weights.sum()) * stream.highest_count
    if bound >= 2**63:
        raise CountbridgeError(f"counts at window {context.window} could pass 2^63; narrow it")
    if bound < 2**31:  # half the cache, and half the disk for spills
        weights = weights.astype(np.int32)
    first, last = (stream.size * edge // shards for edge in (number, number + 1))
    chunks = max(1, math.ceil((last - first) / chunk_size))
    edges = [first + (last - first) * edge // chunks for edge in range(chunks + 1)]
    with progress("counting", last - first, "token") as advance:
        for start, stop in pairwise(edges):
            ids = stream.with_margins(start, stop, context.window, threads)
            yield count_rows(ids, weights, len(vocab), threads, left_only)
            del ids  # before the next chunk is read
            advance(stop - start)


def _distance_weights(context: ContextSpec) -> NDArray[np.int64]:
    scale = weight_scale(context)
    distances = np.arange(1, context.window + 1, dtype=np.int64)
    if context.dyn == "harmonic":
        return (scale + distances // 2) // distances
    return context.window + 1 - distances if context.dyn == "linear" else np.ones_like(distances)


@dataclass(frozen=True)
class Scratch:
    """What counting may use. None of it changes the result."""

    near: StrPath  # temporary files go on this path's disk
    memory: int  # bytes, for the whole process
    threads: int | None = None


def count_on_disk(
    tokens: Tokens,
    vocab: Vocabulary,
    context: ContextSpec,
    scratch: Scratch,
    shard: tuple[int, int] = (0, 1),
) -> Counts:
    """Count shard (i, n) of the corpus, from 0. Only the sum of all n is symmetric."""
    fixed = _INTERPRETER + _PER_TYPE * len(tokens.types) + _PER_WORD * len(vocab)
    workers = _affordable_threads(scratch.threads, scratch.memory - fixed)
    fixed += workers * _PER_THREAD
    if scratch.memory < (least := fixed + _SMALLEST_CHUNK * _PER_TOKEN):
        warn(
            f"counting {len(tokens.types):,} distinct tokens takes up to {least // 10**6:,}MB, "
            "which is more than the memory setting"
        )
    chunk_size = min(max((scratch.memory - fixed) // _PER_TOKEN, _SMALLEST_CHUNK), _LARGEST_CHUNK)
    chunks = count_chunks(tokens, vocab, context, workers, chunk_size, shard)
    matrix = _total((_spill(blocks, scratch.near) for blocks in chunks), scratch.near, workers)
    if shard[1] == 1:
        require_pairs(len(matrix.counts))
    origin = {
        "scale": weight_scale(context),
        "context": asdict(context),
        "positions": len(tokens.ids),
        "vocab_crc32": zlib.crc32("\n".join(vocab.words).encode()),
    }
    return Counts(matrix, origin, shard)


def merge_shards(shards: Iterable[Counts], scratch: Scratch) -> Counts:
    """Sum every shard of one count. The result is the same for any number of shards."""
    seen: list[tuple[dict[str, Any], tuple[int, int]]] = []

    def matrices() -> Iterator[CountRows]:  # one at a time, as each holds its files open
        for counts in track(shards, "merging", unit="shard"):
            seen.append((counts.origin, counts.shard))
            if counts.origin != seen[0][0]:
                raise CountbridgeError(_NOT_ONE_COUNT)
            yield counts.matrix

    workers = _affordable_threads(scratch.threads, scratch.memory - _INTERPRETER)
    total = _total(matrices(), scratch.near, workers)
    if sorted(shard for _, shard in seen) != [(number, len(seen)) for number in range(len(seen))]:
        raise CountbridgeError(_NOT_ONE_COUNT)
    require_pairs(len(total.counts))
    return Counts(total, seen[0][0])


def require_pairs(non_zeros: int) -> None:
    """Refuse counts that are all zero."""
    if not non_zeros:
        raise CountbridgeError(
            "the corpus has no pairs: no two vocabulary words share a line within the window; "
            "lower min-count, or if it has a word a line, use --join-lines (`join_lines`)"
        )


def _affordable_threads(threads: int | None, spare: int) -> int:
    return max(1, min(thread_count(threads), spare // (2 * _PER_THREAD)))


def _total(matrices: Iterable[CountRows], near: StrPath, threads: int) -> CountRows:
    """Summing in batches bounds the disk space and the open files that spills take."""
    batch: list[CountRows] = []
    for matrix in matrices:
        if len(batch) == _FAN_IN:
            batch = [_spill(sum_rows(batch, threads), near)]
        batch.append(matrix)
    return batch[0] if len(batch) == 1 else _spill(sum_rows(batch, threads), near)


def _spill(blocks: Iterable[CountRows], near: StrPath) -> CountRows:
    """Join blocks of rows in temporary files on the disk of `near`, and map those."""
    rest, lengths = iter(blocks), []
    first = next(rest)
    with ScratchArray(np.int32, near) as columns, ScratchArray(first.counts.dtype, near) as counts:
        for block in chain([first], rest):
            lengths.append(block.lengths)
            columns.append(block.columns)
            counts.append(block.counts)
        return CountRows(np.concatenate(lengths), columns.mapped(), counts.mapped())
