"""Counting in bounded memory: chunks of the corpus are counted apart, spilled and summed."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from countbridge._counting.cooccurrence import count_chunks, weight_scale
from countbridge._counting.row_kernels import sum_rows
from countbridge._counting.rows import Rows
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stored import Counts
from countbridge._errors import CountbridgeError, warn
from countbridge._io.arrays import ScratchArray
from countbridge._io.paths import StrPath
from countbridge._io.progress import track
from countbridge._native.threads import thread_count
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary

_FAN_IN = 16  # matrices summed at a time

# What the process holds, in bytes, rounded up from measurements.
_INTERPRETER = 220 * 10**6
_PER_THREAD = 60 * 10**6
_PER_TYPE = 100
_PER_WORD = 150 + 16 * _FAN_IN
_PER_TOKEN = 12  # of the chunk in hand
_SMALLEST_CHUNK = 1 << 20
_LARGEST_CHUNK = 1 << 30  # positions within a chunk are 32-bit
_NOT_ONE_COUNT = "these are not the distinct shards of one count; delete them and count again"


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
        _require_pairs(matrix)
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

    def matrices() -> Iterator[Rows]:  # one at a time, as each holds its files open
        for counts in track(shards, "merging", unit="shard"):
            seen.append((counts.origin, counts.shard))
            if counts.origin != seen[0][0]:
                raise CountbridgeError(_NOT_ONE_COUNT)
            yield counts.matrix

    workers = _affordable_threads(scratch.threads, scratch.memory - _INTERPRETER)
    total = _total(matrices(), scratch.near, workers)
    if sorted(shard for _, shard in seen) != [(number, len(seen)) for number in range(len(seen))]:
        raise CountbridgeError(_NOT_ONE_COUNT)
    _require_pairs(total)
    return Counts(total, seen[0][0])


def _require_pairs(matrix: Rows) -> None:
    if not len(matrix.counts):
        raise CountbridgeError(
            "the corpus has no pairs: no two vocabulary words share a line within the window; "
            "lower min-count, or if it has a word a line, use --join-lines (`join_lines`)"
        )


def _affordable_threads(threads: int | None, spare: int) -> int:
    return max(1, min(thread_count(threads), spare // (2 * _PER_THREAD)))


def _total(matrices: Iterable[Rows], near: StrPath, threads: int) -> Rows:
    """Summing in batches bounds the disk space and the open files that spills take."""
    batch: list[Rows] = []
    for matrix in matrices:
        if len(batch) == _FAN_IN:
            batch = [_spill(sum_rows(batch, threads), near)]
        batch.append(matrix)
    return batch[0] if len(batch) == 1 else _spill(sum_rows(batch, threads), near)


def _spill(blocks: Iterable[Rows], near: StrPath) -> Rows:
    """Join blocks of rows in temporary files on the disk of `near`, and map those."""
    lengths = []
    with ScratchArray(np.int32, near) as columns, ScratchArray(np.int64, near) as counts:
        for block in blocks:
            lengths.append(block.lengths)
            columns.append(block.columns)
            counts.append(block.counts)
        return Rows(np.concatenate(lengths), columns.mapped(), counts.mapped())
