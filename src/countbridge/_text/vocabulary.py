"""The vocabulary that is cut from a tokenised corpus, and vocab.tsv."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, damaged
from countbridge._io.atomic import write_text
from countbridge._io.paths import StrPath
from countbridge._text.tokens import Tokens

GAP = -2  # among vocabulary ids: a token that keeps its place in the window but is not counted

_MIN_WORDS = 10
_COLUMNS = ["word", "count", "rank"]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words by falling count, ties by word. A word's id is its position."""

    words: list[str]
    counts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        """Each word's id."""
        return {word: position for position, word in enumerate(self.words)}


def build_vocabulary(tokens: Tokens, min_count: int) -> Vocabulary:
    """The words seen at least `min_count` times, by falling count, ties by code point."""
    if min_count < 1:
        raise CountbridgeError(f"min-count must be at least 1, not {min_count}")
    highest = int(tokens.counts.max(initial=0))
    if highest < min_count:
        raise CountbridgeError(
            f"no word of the corpus reaches min-count {min_count}: the highest count is "
            f"{highest}; lower min-count or give more text"
        )
    kept = np.flatnonzero(tokens.counts >= min_count).tolist()
    by_word = np.array(sorted(kept, key=tokens.types.__getitem__))
    order = by_word[np.argsort(-tokens.counts[by_word], kind="stable")]
    return Vocabulary([tokens.types[id] for id in order.tolist()], tokens.counts[order])


def require_enough(tokens: Tokens, vocab: Vocabulary, min_count: int) -> None:
    """Refuse a corpus that no study could use."""
    if len(tokens.ids) == 2 * tokens.counts.sum():
        raise CountbridgeError(
            "the corpus has no pairs, since each line has one word; set `text.join_lines`"
        )
    if len(vocab) < _MIN_WORDS:
        raise CountbridgeError(
            f"only {len(vocab)} words occur {min_count} times or more, and the study needs "
            f"{_MIN_WORDS}; lower `min_count` or add text"
        )


def vocab_text(vocab: Vocabulary) -> str:
    """Each word, its count and its rank from 1. Nothing is quoted."""
    rows = enumerate(zip(vocab.words, vocab.counts.tolist(), strict=True), 1)
    lines = [f"{word}\t{count}\t{rank}\n" for rank, (word, count) in rows]
    return "\t".join(_COLUMNS) + "\n" + "".join(lines)


def write_vocab(path: StrPath, vocab: Vocabulary) -> None:
    """Write vocab.tsv atomically. Its words stand just as they are."""
    write_text(path, vocab_text(vocab))


def read_vocab(path: StrPath) -> Vocabulary:
    """Read vocab.tsv, without the cost of importing pandas."""
    words, counts = [], []
    try:
        header, *lines = Path(path).read_bytes().decode().split("\n")
        if header.split("\t")[:3] != _COLUMNS or len(lines) < 2 or lines.pop():
            raise ValueError("its header or its end is missing")
        for rank, line in enumerate(lines, 1):
            match line.split("\t"):
                case word, count, stated, *_ if stated == str(rank) and count.isdecimal():
                    words.append(word)
                    counts.append(int(count))
                case _:
                    raise ValueError(f"line {rank + 1} is not a word, its count and rank {rank}")
        return Vocabulary(words, np.array(counts, np.int64))
    except (ValueError, OverflowError) as error:
        raise damaged(path, str(error)) from None
