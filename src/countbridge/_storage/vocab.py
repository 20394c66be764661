"""vocab.tsv: word, count and rank from 1. Nothing is quoted."""

from pathlib import Path

import numpy as np

from countbridge._errors import CountbridgeError
from countbridge._storage.atomic import StrPath, write_text
from countbridge._vocab import Vocabulary

_HEADER = "word\tcount\trank"


def write_vocab(path: StrPath, vocab: Vocabulary) -> None:
    rows = enumerate(zip(vocab.words, vocab.counts.tolist(), strict=True), 1)
    lines = [f"{word}\t{count}\t{rank}\n" for rank, (word, count) in rows]
    write_text(path, f"{_HEADER}\n{''.join(lines)}")


def read_vocab(path: StrPath) -> Vocabulary:
    words, counts = [], []
    try:
        header, *lines = Path(path).read_bytes().decode().split("\n")
        if header != _HEADER or len(lines) < 2 or lines.pop():
            raise ValueError("its header or its end is missing")
        for rank, line in enumerate(lines, 1):
            match line.split("\t"):
                case word, count, stated if stated == str(rank) and count.isdecimal():
                    words.append(word)
                    counts.append(int(count))
                case _:
                    raise ValueError(f"line {rank + 1} is not a word, its count and rank {rank}")
        return Vocabulary(words, np.array(counts, np.int64))
    except (ValueError, OverflowError) as error:
        raise CountbridgeError(f"{path}: is damaged ({error}); delete it and run again") from None
