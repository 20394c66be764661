"""The vocabulary of a tokenised corpus, and its file vocab.tsv."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, damaged_file_error
from countbridge._io.atomic import write_text
from countbridge._io.paths import StrPath
from countbridge._options import option
from countbridge._text.spec import text_option
from countbridge._text.tokens import Tokens

# The vocabulary id of a token that occupies a position in the context window but is not counted.
GAP = -2

_MIN_WORDS = 10
_COLUMNS = ["word", "count", "rank"]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words sorted by descending count, then by code point. A word's id is its position."""

    words: list[str]
    counts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        """The mapping from word to id."""
        return {word: position for position, word in enumerate(self.words)}


def build_vocabulary(tokens: Tokens, min_count: int) -> Vocabulary:
    """Build the vocabulary of the words that occur at least `min_count` times."""
    if min_count < 1:
        raise CountbridgeError(f"{option('min_count')} must be at least 1, not {min_count}")
    max_count = int(tokens.counts.max(initial=0))
    if max_count < min_count:
        raise CountbridgeError(
            f"no word in the corpus occurs at least {min_count} times (the highest count is "
            f"{max_count}); lower {option('min_count')} or use more text"
        )
    frequent_ids = np.flatnonzero(tokens.counts >= min_count).tolist()
    alphabetical_ids = np.array(sorted(frequent_ids, key=tokens.types.__getitem__))
    order = alphabetical_ids[np.argsort(-tokens.counts[alphabetical_ids], kind="stable")]
    return Vocabulary([tokens.types[i] for i in order.tolist()], tokens.counts[order])


def check_corpus_size(tokens: Tokens, vocab: Vocabulary, min_count: int) -> None:
    """Raise if the corpus has no co-occurrences, or too small a vocabulary for a study."""
    # `ids` includes a marker after each line, so a one-word line takes two entries.
    if len(tokens.ids) == 2 * tokens.counts.sum():
        raise CountbridgeError(
            "the corpus has no co-occurrences, because each line has only one word; "
            f"set {text_option('join_lines', True)}"
        )
    if len(vocab) < _MIN_WORDS:
        raise CountbridgeError(
            f"only {len(vocab)} words occur {min_count} times or more, but the study needs at "
            f"least {_MIN_WORDS} such words; lower {option('min_count')} or add text"
        )


def format_vocab(vocab: Vocabulary) -> str:
    """Format a vocabulary as unquoted TSV with the columns word, count and rank (from 1)."""
    rows = enumerate(zip(vocab.words, vocab.counts.tolist(), strict=True), 1)
    lines = [f"{word}\t{count}\t{rank}\n" for rank, (word, count) in rows]
    return "\t".join(_COLUMNS) + "\n" + "".join(lines)


def write_vocab(path: StrPath, vocab: Vocabulary) -> None:
    """Write vocab.tsv atomically. Words that look like spreadsheet formulas are not escaped."""
    write_text(path, format_vocab(vocab))


def read_vocab(path: StrPath) -> Vocabulary:
    """Read vocab.tsv, without the cost of importing pandas."""
    words, counts = [], []
    try:
        header, *lines = Path(path).read_bytes().decode().split("\n")
        if header.split("\t")[:3] != _COLUMNS or len(lines) < 2 or lines.pop():
            raise ValueError("it has no header or is truncated")
        for rank, line in enumerate(lines, 1):
            match line.split("\t"):
                case word, count, stored_rank, *_ if stored_rank == str(rank) and count.isdecimal():
                    words.append(word)
                    counts.append(int(count))
                case _:
                    raise ValueError(
                        f"line {rank + 1} should contain a word, a count and the rank {rank}"
                    )
        return Vocabulary(words, np.array(counts, np.int64))
    except (ValueError, OverflowError) as error:
        raise damaged_file_error(path, str(error)) from None
