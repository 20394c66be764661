"""Code shared by the vector readers: size limits, options and the handling of bad rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.paths import StrPath
from countbridge._options import text_for_interface
from countbridge._spaces.space import Space

MAX_WORD_BYTES = 10_000
MAX_WIDTH = 100_000
MAX_ROWS = 2**31 - 1


SUPPORTED_FORMATS = (
    "the supported formats are text with a word and its values on each line (word2vec, GloVe, "
    "fastText), word2vec binary, fastText .bin, CSV, .npy, and a model folder"
)


@dataclass(frozen=True)
class VectorSpec:
    """Options for reading a vector file. `read_vectors` documents them."""

    skip_bad_rows: bool = False
    encoding: str | None = None
    words: StrPath | Iterable[str] | None = None


@dataclass(frozen=True)
class Header:
    """The shape that the first line of a word2vec file declares."""

    n_rows: int
    width: int


@dataclass
class Tally:
    """The number of times a problem occurred, and a description of its first occurrence."""

    count: int = 0
    first: str = ""

    def add(self, description: str) -> None:
        self.count += 1
        self.first = self.first or description


def encoding_advice() -> str:
    """Return advice on how to read a vector file that is not in UTF-8."""
    return text_for_interface(
        python="pass the file's `encoding`, such as 'latin-1', to `cb.read_vectors`",
        cli="set the file's encoding, such as latin-1, with --vectors-encoding",
        config="convert the file to UTF-8",
    )


def quote_bytes(word: bytes) -> str:
    """Decode, truncate and quote bytes for a message."""
    text = word[:160].decode("utf-8", "replace").rstrip("\r")
    return repr(text if len(text) <= 40 else text[:40] + "...")


class RowCollector:
    """A validating buffer that accumulates parsed rows into a `Space`.

    The buffer grows as rows arrive, so a corrupt header cannot trigger a huge allocation.
    """

    def __init__(self, path: Path, width: int, header: Header | None, spec: VectorSpec) -> None:
        self.path = path
        self.width = width
        self.header = header
        self.n_rows_read = 0  # including dropped rows
        self._skip_bad_rows, self._encoding = spec.skip_bad_rows, spec.encoding or "UTF-8"
        self._words: dict[str, None] = {}
        # This array is resized in place, which would invalidate any view taken before `finish`.
        self._values = np.zeros((0, width), np.float32)
        self._duplicates, self._skipped = Tally(), Tally()

    def add(
        self, words: Sequence[bytes], values: NDArray[np.float32], lines: Sequence[int] = ()
    ) -> None:
        """Add a batch of rows. For a text file, `lines` gives the line number of each row."""
        n_remaining = self.header.n_rows - self.n_rows_read if self.header else len(words)
        # Stanford GloVe adds a final row, <unk>, that its header does not count.
        only_unk_is_extra = n_remaining >= 0 and words[n_remaining:] == [b"<unk>"]
        if len(words) > n_remaining and not only_unk_is_extra:
            raise self.extra_row_error(lines[max(n_remaining, 0)] if lines else None)
        is_kept = np.asarray(np.isfinite(values).all(axis=1))
        added_all_words = is_kept.all() and self._try_add_words(words)
        unchecked_rows = [] if added_all_words else zip(words, is_kept.tolist(), strict=True)
        for i, (word_bytes, is_finite) in enumerate(unchecked_rows):
            try:
                word = word_bytes.decode(self._encoding)
            except UnicodeError:
                word = ""
            if is_finite and word and len(word_bytes) <= MAX_WORD_BYTES and word not in self._words:
                self._words[word] = None
            else:
                is_kept[i] = False
                self._reject_row(
                    word_bytes,
                    word,
                    is_finite,
                    self.n_rows_read + i + 1,
                    lines[i] if lines else None,
                )
        if (n_words := len(self._words)) > len(self._values):
            self._values.resize((n_words + n_words // 16, self.width), refcheck=False)
        kept_values = values if is_kept.all() else values[is_kept]
        self._values[n_words - len(kept_values) : n_words] = kept_values
        self.n_rows_read += len(words)

    def error(self, row: int, line: int | None, problem: str) -> CountbridgeError:
        """Build an error that names the file, the row and the line."""
        return CountbridgeError(f"{self.path}, {format_location(row, line)}: {problem}")

    def extra_row_error(self, line: int | None = None) -> CountbridgeError:
        """Build the error for a file that has more rows than its header declares."""
        assert self.header
        expected = self.header.n_rows
        return self.error(
            expected + 1,
            line,
            f"expected {expected} rows from the header, but found more; correct the header",
        )

    def finish(self) -> Space:
        """Check the row count, warn about any dropped rows, and return the space."""
        if self.header and self.n_rows_read < self.header.n_rows:
            raise CountbridgeError(
                f"{self.path}: expected {self.header.n_rows} rows from the header, but found "
                f"{self.n_rows_read}; if the file was cut off before row {self.n_rows_read + 1}, "
                "copy or download it again; if it is complete, correct the header"
            )
        if self._skipped.count and not self._words:
            raise CountbridgeError(
                f"{self.path}: every row is invalid, starting with {self._skipped.first}"
            )
        for tally, outcome in (
            (self._duplicates, "dropped because of a duplicate word (its first vector is kept)"),
            (self._skipped, "skipped as invalid"),
        ):
            if tally.count:
                subject = "1 row was" if tally.count == 1 else f"{tally.count:,} rows were"
                warn(f"{self.path}: {subject} {outcome}; the first such row is {tally.first}")
        self._values.resize((len(self._words), self.width), refcheck=False)
        return Space(self._words, self._values)

    def _try_add_words(self, words: Sequence[bytes]) -> bool:
        """Add the words if all of them are valid and new, and return whether they were added.

        Most batches are added this way, which avoids the slower row-by-row checks in `add`.
        """
        try:
            decoded = dict.fromkeys([word.decode(self._encoding) for word in words])
        except UnicodeError:
            return False
        all_are_new = len(decoded) == len(words) and self._words.keys().isdisjoint(decoded)
        if not all_are_new or "" in decoded or max(map(len, words), default=0) > MAX_WORD_BYTES:
            return False
        self._words |= decoded
        return True

    def _reject_row(
        self, word_bytes: bytes, word: str, is_finite: bool, row: int, line: int | None
    ) -> None:
        """Record a row that is dropped because it is invalid or repeats a word.

        An invalid row raises CountbridgeError instead, unless `skip_bad_rows` is set.
        """
        fix = "fix the row"
        if len(word_bytes) > MAX_WORD_BYTES:
            problem = (
                f"the word {quote_bytes(word_bytes)} exceeds the limit of {MAX_WORD_BYTES:,} bytes"
            )
        elif not word_bytes:
            problem = "the word is empty"
        elif not word:
            problem = (
                f"the word {quote_bytes(word_bytes)} is truncated or is not valid {self._encoding}"
            )
            fix = encoding_advice()
        elif not is_finite:
            problem = (
                f"the vector of {quote_bytes(word_bytes)} contains nan or inf, or overflows float32"
            )
        else:
            # Only the first duplicate is reported, so do not spend time describing later ones.
            self._duplicates.add(
                ""
                if self._duplicates.count
                else f"{format_location(row, line)}: {quote_bytes(word_bytes)}"
            )
            return
        if not self._skip_bad_rows:
            fix += text_for_interface(
                python=", or skip such rows with `cb.read_vectors(path, skip_bad_rows=True)`",
                cli=", or skip such rows with --skip-bad-rows",
                config=", or remove such rows",
            )
            raise self.error(row, line, f"{problem}; {fix}")
        self._skipped.add(f"{format_location(row, line)}: {problem}")


def format_location(row: int, line: int | None) -> str:
    """Format a row's location for a message. `line` is None for a binary file."""
    return f"row {row}" if line is None else f"row {row} (line {line})"
