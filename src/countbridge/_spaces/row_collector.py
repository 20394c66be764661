"""What the readers of text and binary vectors share: limits, and the rules for faulty rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.paths import StrPath
from countbridge._spaces.space import Space

MAX_WORD_BYTES = 10_000
MAX_WIDTH = 100_000
MAX_ROWS = 2**31 - 1


FORMS = (
    "the forms that are read are a word and its numbers on each line (word2vec, GloVe, fastText), "
    "word2vec binary, fastText's .bin, CSV, .npy, and a model's folder"
)


@dataclass(frozen=True)
class VectorSpec:
    """How a vector file is read, where its content cannot tell. See `read_vectors`."""

    skip_bad_rows: bool = False
    encoding: str | None = None
    words: StrPath | Iterable[str] | None = None


@dataclass(frozen=True)
class Header:
    """What the first line of a word2vec file promises."""

    rows: int
    width: int


@dataclass
class Tally:
    """How often something happened, and the first instance."""

    count: int = 0
    first: str = ""

    def add(self, instance: str) -> None:
        """Count one more, and keep its description if it is the first."""
        self.count += 1
        self.first = self.first or instance


def shown(word: bytes) -> str:
    """A word's bytes, shortened and quoted for a message."""
    text = word[:160].decode("utf-8", "replace").rstrip("\r")
    return repr(text if len(text) <= 40 else text[:40] + "...")


class RowCollector:
    """Grows with the rows that arrive, so a header's promise allocates nothing."""

    def __init__(self, path: Path, width: int, header: Header | None, spec: VectorSpec) -> None:
        self.path = path
        self.width = width
        self.header = header
        self.rows = 0
        self._skip_bad_rows, self._encoding = spec.skip_bad_rows, spec.encoding or "UTF-8"
        self._words: dict[str, None] = {}
        self._values = np.zeros((0, width), np.float32)  # it grows in place, and lends out no view
        self._repeated, self._skipped = Tally(), Tally()

    def add(
        self, words: Sequence[bytes], values: NDArray[np.float32], lines: Sequence[int] = ()
    ) -> None:
        """`lines` has each row's line in a text file."""
        room = self.header.rows - self.rows if self.header else len(words)
        # Stanford's GloVe adds a last row, <unk>, that its header does not count.
        if room < len(words) and (room < 0 or words[room:] != [b"<unk>"]):
            raise self.surplus(lines[max(room, 0)] if lines else None)
        kept = np.asarray(np.isfinite(values).all(axis=1))
        are_added = kept.all() and self._add_all(words)
        one_by_one = [] if are_added else zip(words, kept.tolist(), strict=True)
        for at, (raw, finite) in enumerate(one_by_one):
            try:
                word = raw.decode(self._encoding)
            except UnicodeError:
                word = ""
            if finite and word and len(raw) <= MAX_WORD_BYTES and word not in self._words:
                self._words[word] = None
            else:
                kept[at] = False
                self._leave_out(raw, word, finite, self.rows + at + 1, lines[at] if lines else None)
        if (size := len(self._words)) > len(self._values):
            self._values.resize((size + size // 16, self.width), refcheck=False)
        self._values[size - kept.sum() : size] = values if kept.all() else values[kept]
        self.rows += len(words)

    def error(self, row: int, line: int | None, fault: str) -> CountbridgeError:
        """An error that names the file and the place."""
        return CountbridgeError(f"{self.path}, {place(row, line)}: {fault}")

    def surplus(self, line: int | None = None) -> CountbridgeError:
        """The error for a row beyond those that the header promises."""
        assert self.header
        expected = self.header.rows
        return self.error(
            expected + 1,
            line,
            f"expected {expected} rows, as the header says, but found more; correct the header",
        )

    def finish(self) -> Space:
        """The space, with a warning for each kind of row that was left out."""
        if self.header and self.rows < self.header.rows:
            raise CountbridgeError(
                f"{self.path}: expected {self.header.rows} rows, as the header says, but found "
                f"{self.rows}; if row {self.rows + 1} is lost, copy or download the file again, "
                "or else correct the header"
            )
        if self._skipped.count and not self._words:
            raise CountbridgeError(f"{self.path}: every row is bad, from {self._skipped.first}")
        for tally, outcome in (
            (self._repeated, "left out for repeating a word, whose first vector is kept"),
            (self._skipped, "skipped as bad"),
        ):
            if tally.count:
                rows = "1 row was" if tally.count == 1 else f"{tally.count:,} rows were"
                warn(f"{self.path}: {rows} {outcome}; the first is {tally.first}")
        self._values.resize((len(self._words), self.width), refcheck=False)
        return Space(self._words, self._values)

    def _add_all(self, words: Sequence[bytes]) -> bool:
        """Take these words at once, if all are sound and new, as they mostly are."""
        try:
            decoded = dict.fromkeys([word.decode(self._encoding) for word in words])
        except UnicodeError:
            return False
        is_new = len(decoded) == len(words) and self._words.keys().isdisjoint(decoded)
        if not is_new or "" in decoded or max(map(len, words), default=0) > MAX_WORD_BYTES:
            return False
        self._words |= decoded
        return True

    def _leave_out(self, raw: bytes, word: str, finite: bool, row: int, line: int | None) -> None:
        mend = "mend it"
        if len(raw) > MAX_WORD_BYTES:
            fault = f"the word {shown(raw)} is over the limit of {MAX_WORD_BYTES:,} bytes"
        elif not raw:
            fault = "the word is empty"
        elif not word:
            fault = f"the word {shown(raw)} is cut inside a character, or is not {self._encoding}"
            mend = "name the file's encoding, such as latin-1, with --vectors-encoding (encoding=)"
        elif not finite:
            fault = f"the vector of {shown(raw)} holds nan or inf, or a number too big for float32"
        else:
            self._repeated.add("" if self._repeated.count else f"{place(row, line)}: {shown(raw)}")
            return
        if not self._skip_bad_rows:
            mend += ", or leave such rows out with --skip-bad-rows (skip_bad_rows=True)"
            raise self.error(row, line, f"{fault}; {mend}")
        self._skipped.add(f"{place(row, line)}: {fault}")


def place(row: int, line: int | None) -> str:
    """A row's place, for a message. A binary file has no lines."""
    return f"row {row}" if line is None else f"row {row} (line {line})"
