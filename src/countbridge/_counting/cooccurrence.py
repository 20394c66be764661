"""Exact co-occurrence counting, either in memory or within a memory limit by spilling to disk.

A co-occurrence may be weighted by the distance between its two words. These weights are scaled to
integers, so the counts do not depend on the order of summation or on how the corpus is partitioned.

A *shard* is the part of the corpus that one job counts, and a *chunk* is the part of a shard that
is held in memory at one time.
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
from countbridge._counting.stored import CountRows, Counts, stack_count_rows
from countbridge._counting.stream import FilteredStream
from countbridge._errors import CountbridgeError, warn
from countbridge._io.folders import ScratchArray
from countbridge._io.paths import StrPath
from countbridge._io.progress import progress, track
from countbridge._native.threads import thread_count
from countbridge._options import option
from countbridge._text.spec import text_option
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Harmonic weighting gives distance k the weight 1/k. Scaling by lcm(1, ..., 22) = 232,792,560 makes
# these weights exact integers up to k = 22. Beyond that they are rounded, because a larger scale
# would make the counts of a large corpus overflow 64 bits.
_MAX_EXACT_HARMONIC_DISTANCE = 22
IN_MEMORY_CHUNK_SIZE = 1 << 27  # tokens per chunk when counting in memory

_FAN_IN = 16  # number of matrices merged at a time

# Estimates of memory use, rounded up from measurements.
_INTERPRETER_BYTES = 220 * 10**6
_BYTES_PER_THREAD = 60 * 10**6
_BYTES_PER_TYPE = 100  # per distinct token in the corpus
_BYTES_PER_WORD = 150 + 16 * _FAN_IN  # per word in the vocabulary
_BYTES_PER_TOKEN = 9  # per token of the current chunk
_MIN_CHUNK_SIZE = 1 << 20
_MAX_CHUNK_SIZE = 1 << 30  # positions within a chunk are 32-bit
_SHARD_MISMATCH = (
    "expected a complete set of distinct shards from one counting run; "
    "delete the shards and count again"
)


def weight_scale(context: ContextSpec) -> int:
    """Return the factor by which weighted counts are multiplied to store them as integers."""
    if context.dyn == "harmonic":
        return math.lcm(*range(1, min(context.window, _MAX_EXACT_HARMONIC_DISTANCE) + 1))
    return context.window if context.dyn == "linear" else 1


def count_cooccurrences(
    tokens: Tokens, vocab: Vocabulary, context: ContextSpec, threads: int | None = None
) -> csr_array:
    """Return the symmetric int64 co-occurrence matrix. It is all zeros if no words co-occur."""
    return stack_count_rows(
        cooccurrence_blocks(tokens, vocab, context, thread_count(threads))
    ).as_csr()


def cooccurrence_blocks(
    tokens: Tokens, vocab: Vocabulary, context: ContextSpec, threads: int, left_only: bool = False
) -> Iterator[CountRows]:
    """Return the co-occurrence matrix as an iterator over blocks of rows, to save memory."""
    chunks = count_chunks(
        tokens, vocab, context, threads, IN_MEMORY_CHUNK_SIZE, left_only=left_only
    )
    total = next(chunks)
    for chunk in chunks:
        total = sum_rows([stack_count_rows(total), stack_count_rows(chunk)], threads)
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
    """Yield a count matrix, in blocks of rows, for each chunk of one shard of the corpus.

    At least one matrix is yielded. A pair is counted in the chunk that contains its centre word,
    even if the context word lies outside that chunk. With `left_only`, only the context words
    before the centre word are counted.
    """
    shard_index, n_shards = shard
    if not 0 <= shard_index < n_shards:
        raise CountbridgeError(
            f"shard {shard_index} is out of range for {n_shards} zero-based shards"
        )
    if not len(vocab):
        raise CountbridgeError("the vocabulary is empty, so there is nothing to count")
    stream, weights = FilteredStream(tokens, vocab, context), _distance_weights(context)
    max_count = 2 * int(weights.sum()) * stream.max_word_count
    if max_count >= 2**63:
        raise CountbridgeError(
            f"counts could overflow 64 bits with a window of {context.window}; use a smaller window"
        )
    if max_count < 2**31:  # int32 halves both the cache footprint and the size of spill files
        weights = weights.astype(np.int32)
    shard_start, shard_stop = (stream.size * i // n_shards for i in (shard_index, shard_index + 1))
    shard_size = shard_stop - shard_start
    n_chunks = max(1, math.ceil(shard_size / chunk_size))
    edges = [shard_start + shard_size * i // n_chunks for i in range(n_chunks + 1)]
    with progress("counting", shard_size, "token") as advance:
        for start, stop in pairwise(edges):
            ids = stream.read_with_margins(start, stop, context.window, threads)
            yield count_rows(ids, weights, len(vocab), threads, left_only)
            del ids  # free this chunk before reading the next
            advance(stop - start)


def _distance_weights(context: ContextSpec) -> NDArray[np.int64]:
    """Return the integer weight of a context word at each distance from 1 to `window`."""
    scale = weight_scale(context)
    distances = np.arange(1, context.window + 1, dtype=np.int64)
    if context.dyn == "harmonic":
        return (scale + distances // 2) // distances
    return context.window + 1 - distances if context.dyn == "linear" else np.ones_like(distances)


@dataclass(frozen=True)
class CountingResources:
    """Resource limits for counting. They do not affect the result."""

    spill_path: StrPath  # temporary files are created on the same disk as this path
    memory: int  # bytes, for the whole process
    threads: int | None = None


def count_on_disk(
    tokens: Tokens,
    vocab: Vocabulary,
    context: ContextSpec,
    resources: CountingResources,
    shard: tuple[int, int] = (0, 1),
) -> Counts:
    """Count one shard of the corpus within a memory limit, spilling to temporary files.

    `shard` is (zero-based index, number of shards). One shard's matrix need not be symmetric, but
    the sum over all shards is.
    """
    fixed_bytes = (
        _INTERPRETER_BYTES + _BYTES_PER_TYPE * len(tokens.types) + _BYTES_PER_WORD * len(vocab)
    )
    threads = _threads_within_memory(resources.threads, resources.memory - fixed_bytes)
    fixed_bytes += threads * _BYTES_PER_THREAD
    if resources.memory < (min_bytes := fixed_bytes + _MIN_CHUNK_SIZE * _BYTES_PER_TOKEN):
        warn(
            f"counting {len(tokens.types):,} word types needs up to {min_bytes // 10**6:,}MB, "
            f"which exceeds {option('memory', key='counts.memory')}"
        )
    chunk_size = min(
        max((resources.memory - fixed_bytes) // _BYTES_PER_TOKEN, _MIN_CHUNK_SIZE), _MAX_CHUNK_SIZE
    )
    chunks = count_chunks(tokens, vocab, context, threads, chunk_size, shard)
    matrix = _sum_on_disk(
        (_spill(blocks, resources.spill_path) for blocks in chunks), resources.spill_path, threads
    )
    if shard[1] == 1:
        require_pairs(len(matrix.counts))
    origin = {
        "scale": weight_scale(context),
        "context": asdict(context),
        "positions": len(tokens.ids),
        "vocab_crc32": zlib.crc32("\n".join(vocab.words).encode()),
    }
    return Counts(matrix, origin, shard)


def merge_shards(shards: Iterable[Counts], resources: CountingResources) -> Counts:
    """Sum all shards of a counting run. The result does not depend on the number of shards."""
    origins: list[dict[str, Any]] = []
    shard_ids: list[tuple[int, int]] = []

    def matrices() -> Iterator[CountRows]:  # lazy, because each shard keeps its files open
        for counts in track(shards, "merging", unit="shard"):
            origins.append(counts.origin)
            shard_ids.append(counts.shard)
            if counts.origin != origins[0]:
                raise CountbridgeError(_SHARD_MISMATCH)
            yield counts.matrix

    threads = _threads_within_memory(resources.threads, resources.memory - _INTERPRETER_BYTES)
    total = _sum_on_disk(matrices(), resources.spill_path, threads)
    if sorted(shard_ids) != [(i, len(shard_ids)) for i in range(len(shard_ids))]:
        raise CountbridgeError(_SHARD_MISMATCH)
    require_pairs(len(total.counts))
    return Counts(total, origins[0])


def require_pairs(n_non_zeros: int) -> None:
    """Raise an error if the count matrix is all zeros."""
    if not n_non_zeros:
        raise CountbridgeError(
            "the corpus has no pairs: no two vocabulary words co-occur within a window on one "
            f"line; lower {option('min_count')}, or use {text_option('join_lines', True)} if the "
            "corpus has one word per line"
        )


def _threads_within_memory(threads: int | None, spare_bytes: int) -> int:
    """Cap the number of threads so that they use at most half of the spare memory."""
    return max(1, min(thread_count(threads), spare_bytes // (2 * _BYTES_PER_THREAD)))


def _sum_on_disk(matrices: Iterable[CountRows], spill_path: StrPath, threads: int) -> CountRows:
    """Sum count matrices on disk, a batch at a time to limit disk use and open files."""
    batch: list[CountRows] = []
    for matrix in matrices:
        if len(batch) == _FAN_IN:
            batch = [_spill(sum_rows(batch, threads), spill_path)]
        batch.append(matrix)
    return batch[0] if len(batch) == 1 else _spill(sum_rows(batch, threads), spill_path)


def _spill(blocks: Iterable[CountRows], spill_path: StrPath) -> CountRows:
    """Concatenate blocks of rows in temporary files, and return them memory-mapped."""
    remaining_blocks, lengths = iter(blocks), []
    first_block = next(remaining_blocks)
    with (
        ScratchArray(np.int32, spill_path) as columns,
        ScratchArray(first_block.counts.dtype, spill_path) as counts,
    ):
        for block in chain([first_block], remaining_blocks):
            lengths.append(block.lengths)
            columns.append(block.columns)
            counts.append(block.counts)
        return CountRows(np.concatenate(lengths), columns.to_memmap(), counts.to_memmap())
