"""Counting in bounded memory: chunks of the corpus are counted apart, spilled and summed."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from countbridge._api.corpus import tokenize_corpus
from countbridge._counting.cooccurrence import count_chunks, weight_scale
from countbridge._counting.rows import Rows, sum_rows
from countbridge._counting.vocabulary import build_vocabulary
from countbridge._errors import CountbridgeError, warn
from countbridge._progress import track
from countbridge._specs import ContextSpec, TextSpec
from countbridge._storage.atomic import StrPath, atomic_file
from countbridge._storage.corpus import Corpus
from countbridge._storage.counts import read_count_rows, spill, write_counts, write_counts_npz
from countbridge._storage.vocab import write_vocab
from countbridge._threads import thread_count
from countbridge._vocab import Tokens, Vocabulary

_FAN_IN = 16  # matrices summed at a time

# What the process holds, in bytes, rounded up from measurements.
_INTERPRETER = 220 * 10**6
_PER_THREAD = 60 * 10**6
_PER_TYPE = 100
_PER_WORD = 150 + 16 * _FAN_IN
_PER_TOKEN = 12  # of the chunk in hand
_SMALLEST_CHUNK = 1 << 20
_LARGEST_CHUNK = 1 << 30  # positions within a chunk are 32-bit


@dataclass(frozen=True)
class CountSummary:
    tokens: int
    words: int
    nonzeros: int


def count_corpus(
    corpus: Corpus,
    out: StrPath,
    *,
    text: TextSpec,
    window: int,
    min_count: int,
    threads: int | None,
    memory: int,
) -> CountSummary:
    """Write vocab.tsv and counts.npz into `out`, whose other files are left alone."""
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise CountbridgeError(f"{folder}: is a file; give the name of a folder")
    context = ContextSpec(window=window)
    weight_scale(context)  # refuses a wrong window before the corpus is read
    with tokenize_corpus(corpus, text, threads, near=folder) as tokens:
        vocab = build_vocabulary(tokens, min_count)
        matrix = _count(tokens, vocab, context, folder, threads, memory, (0, 1))
    _require_pairs(matrix)
    # The large file is written and flushed before either old file is replaced.
    with atomic_file(folder / "vocab.tsv") as words, atomic_file(folder / "counts.npz") as counts:
        write_vocab(words, vocab)
        write_counts_npz(counts, matrix)
    return CountSummary(int(tokens.counts.sum()), len(vocab), len(matrix.counts))


def count_to_folder(
    tokens: Tokens,
    vocab: Vocabulary,
    context: ContextSpec,
    folder: StrPath,
    *,
    threads: int | None = None,
    memory: int,
    shard: tuple[int, int] = (0, 1),
) -> None:
    """Count shard (i, n) of the corpus, from 0. Only the sum of all n is symmetric."""
    matrix = _count(tokens, vocab, context, Path(folder).parent, threads, memory, shard)
    if shard[1] == 1:
        _require_pairs(matrix)
    meta = {
        "scale": weight_scale(context),
        "context": asdict(context),
        "positions": len(tokens.ids),
        "vocab_crc32": zlib.crc32("\n".join(vocab.words).encode()),
        "shard": list(shard),
    }
    write_counts(folder, matrix, meta)


def merge_count_folders(
    shards: Sequence[StrPath], folder: StrPath, *, memory: int, threads: int | None = 1
) -> None:
    """Sum every shard of one count. The result is the same for any number of shards."""
    if not shards:
        raise CountbridgeError(f"{folder}: there are no shards to merge")
    wanted = [[number, len(shards)] for number in range(len(shards))]
    shared: dict[str, object] = {}

    def checked(path: StrPath) -> Rows:
        matrix, meta = read_count_rows(path)
        origin = {key: value for key, value in meta.items() if key not in ("shard", "nonzeros")}
        if meta["shard"] not in wanted or origin != (shared or origin):
            raise CountbridgeError(
                f"{path}: is not one of {len(shards)} distinct shards of the same count; "
                "delete the shards and count again"
            )
        wanted.remove(meta["shard"])
        shared.update(origin)
        return matrix

    workers = _affordable_threads(threads, memory - _INTERPRETER)
    matrices = map(checked, track(shards, "merging", unit="shard"))
    total = _total(matrices, Path(folder).parent, workers)
    _require_pairs(total)
    write_counts(folder, total, {**shared, "shard": [0, 1]})


def _count(
    tokens: Tokens,
    vocab: Vocabulary,
    context: ContextSpec,
    near: Path,
    threads: int | None,
    memory: int,
    shard: tuple[int, int],
) -> Rows:
    fixed = _INTERPRETER + _PER_TYPE * len(tokens.types) + _PER_WORD * len(vocab)
    workers = _affordable_threads(threads, memory - fixed)
    fixed += workers * _PER_THREAD
    if memory < (least := fixed + _SMALLEST_CHUNK * _PER_TOKEN):
        warn(
            f"counting {len(tokens.types):,} distinct tokens takes up to {least // 10**6:,}MB, "
            "which is more than the memory setting"
        )
    chunk_size = min(max((memory - fixed) // _PER_TOKEN, _SMALLEST_CHUNK), _LARGEST_CHUNK)
    chunks = count_chunks(tokens, vocab, context, workers, chunk_size, shard)
    return _total((spill(blocks, near) for blocks in chunks), near, workers)


def _affordable_threads(threads: int | None, spare: int) -> int:
    return max(1, min(thread_count(threads), spare // (2 * _PER_THREAD)))


def _total(matrices: Iterable[Rows], near: Path, threads: int) -> Rows:
    """Summing in batches bounds the disk space and the open files that spills take."""
    batch: list[Rows] = []
    for matrix in matrices:
        if len(batch) == _FAN_IN:
            batch = [spill(sum_rows(batch, threads), near)]
        batch.append(matrix)
    return batch[0] if len(batch) == 1 else spill(sum_rows(batch, threads), near)


def _require_pairs(matrix: Rows) -> None:
    if not len(matrix.counts):
        raise CountbridgeError(
            "the corpus has no pairs: no two vocabulary words share a line within the window; "
            "lower min-count, or if it has a word a line, use --join-lines (`join_lines`)"
        )
