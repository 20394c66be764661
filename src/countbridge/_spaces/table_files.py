"""Vectors as a table that pandas, R or a spreadsheet saved, or as a matrix with no words."""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.cells import MISSING, is_number, mostly
from countbridge._io.compression import read_blocks
from countbridge._io.decoding import Decoding
from countbridge._io.spreadsheets import Cells, Line, Sheet, open_sheet
from countbridge._spaces.row_collector import MAX_WIDTH, RowCollector, VectorSpec, shown
from countbridge._spaces.space import Space
from countbridge._spaces.word2vec_files import VALUE, whole_to_the_end

_QUOTED_WORD = re.compile(r'".+"\s')
_WORD_NAMES = ("word", "words", "token", "term", "key", "name", "label", "lemma")
_INDEX_NAMES = ("", "id", "index", "unnamed: 0", "...1")  # the last two after a second save
_VALUES_AT_ONCE = 1 << 18

_NPY = b"\x93NUMPY"


def table_in(lines: list[str]) -> Sheet | None:
    """The table that starts with these lines, unless they are none or plain text would do."""
    sheet = _open("", enumerate(lines, 1))
    is_spaced = sheet.separator in "\t "
    if sheet.header:
        # In plain text, `word 0 1` may as well be the vector of `word`.
        names = [name for name in sheet.header[1:] if name.isdecimal()]
        is_vector = is_spaced and sheet.header[0] and names and names[:3] != ["0", "1", "2"]
        return sheet if _is_header(sheet.header) and not is_vector else None
    if sheet.kinds.count("text") > 1 or "number" not in sheet.kinds[1:]:
        return None
    if is_spaced:
        is_quoted = len(sheet.top) > 1 and all(map(_QUOTED_WORD.match, filter(None, lines)))
        return sheet if is_quoted else None
    ends = (cells[0].rpartition(" ") for cells in sheet.top)
    is_mixed = mostly(word and is_number(end.lstrip("[")) for word, _, end in ends)  # `cat 1,0.1`
    return None if is_mixed else sheet


def read_table_rows(path: Path, lines: Iterable[Line], spec: VectorSpec) -> Space:
    """The vectors of a table that `table_in` has found."""
    sheet = _open(str(path), lines)
    named = [at for at, name in enumerate(sheet.header) if name.lower() in _WORD_NAMES]
    texts = [at for at, kind in enumerate(sheet.kinds) if kind == "text"]
    word = [*named[::-1], *texts, 0][0]
    columns = [at for at in range(sheet.width) if at != word]
    if word and sheet.header and sheet.header[0].lower() in _INDEX_NAMES:
        del columns[0]
    collector = RowCollector(path, len(columns), None, replace(spec, encoding=None))
    rows = (row for row in sheet.rows() if "".join(row[1]).strip())
    while batch := list(islice(rows, max(1, _VALUES_AT_ONCE // sheet.width))):
        values = np.empty((len(batch), len(columns)), np.float32)
        for at, (line, cells) in enumerate(batch):
            try:
                if len(cells) < sheet.width:
                    found = len(cells) - sheet.width + len(columns)
                    raise ValueError(f"expected a word and {len(columns)} values but found {found}")
                with np.errstate(over="ignore"):
                    values[at] = _numbers([cells[column] for column in columns])
            except ValueError as error:
                fault = f"{error}; mend the row, or copy the file again"
                raise collector.error(collector.rows + at + 1, line, fault) from None
        words = [cells[word].encode(errors="replace") for _, cells in batch]
        collector.add(words, values, [line for line, _ in batch])
    return collector.finish()


def csv_header(width: int) -> bytes:
    """The first line of the CSV that is written."""
    return ",".join(["word", *map(str, range(width))]).encode() + b"\n"


def csv_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """The lines of these words. Every word is quoted, so that none passes for a number."""
    from countbridge._spaces.decimals import decimal_rows  # reading needs no numba

    lines = zip(words, decimal_rows(values, b","), strict=True)
    return b"".join(b'"%s",%s\n' % (word.replace(b'"', b'""'), row) for word, row in lines)


def _open(name: str, lines: Iterable[Line]) -> Sheet:
    # With spaces between the columns, pandas' empty name for the words would not be a cell.
    lines = ((at, '""' + line if at == 1 and line[:3] == " 0 " else line) for at, line in lines)
    sheet = open_sheet(name, lines, ",;\t ", _is_header)
    if sheet.header and len(sheet.header) == len(sheet.kinds) - 1:  # R gives the words no name
        return replace(sheet, header=["", *sheet.header])
    return sheet


def _is_header(cells: Cells) -> bool:
    """Names that count up, as 0 1 2, V1 V2 V3 or x y z, beside those of an index and the words."""
    names = [name for name in cells if name.lower() not in (*_WORD_NAMES, *_INDEX_NAMES)]
    if not names or len(names) < len(cells) - 2:
        return False
    if len(names) == len(cells) > 4 and not names[0][-1].isdecimal():
        return _is_header(["word", *cells[1:]])  # whatever it calls the words
    if 1 < len(names) < len(cells) and all(re.fullmatch("[A-Za-z]", name) for name in names):
        return True
    stem = names[0].rstrip("0123456789")
    numbers = [name.removeprefix(stem) for name in names]
    if not all(number.isdecimal() and len(number) < 9 for number in numbers):
        return False
    counts_up = {int(number) - at for at, number in enumerate(numbers)} in ({0}, {1})
    return counts_up and (len(names) < len(cells) or (bool(stem) and len(names) > 1))


def _numbers(texts: Cells) -> list[float]:
    try:
        return list(map(float, texts))
    except ValueError:
        return list(map(_number, texts))


def _number(text: str) -> float:
    """No vector has thousands, so a comma is a decimal mark."""
    if text.strip().lower() in MISSING:
        return np.nan
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError(f"{shown(text.encode())} is not a number") from None


def is_wordless(head: bytes, lines: list[bytes], words_are_given: bool) -> bool:
    """Whether these first lines hold numbers alone. Whole numbers may be the ids of nodes."""
    if head.startswith(_NPY):
        return True
    rows = [line.replace(b",", b" ").split() for line in lines[:20]]
    if (
        len(set(map(len, rows))) != 1
        or not rows[0]
        or not all(all(map(VALUE.fullmatch, row)) for row in rows)
    ):
        return False
    fractions = sum(not row[0].isdigit() for row in rows)
    return words_are_given or (len(rows[0]) > 1 and 2 * fractions >= len(rows))


def read_wordless(file: Path, blocks: Iterable[bytes], spec: VectorSpec) -> Space:
    """Give each row the word on the same line of `spec.words`."""
    if spec.words is None:
        raise CountbridgeError(
            f"{file}: has numbers but no words; give the missing words, one a line and in the "
            "order of the rows, with --vectors-words FILE (words= in read_vectors)"
        )
    values, words = _matrix(file, b"".join(blocks)), _words(spec)
    if len(words) == len(values) + 1 and ("\t" in words[0] or words[0].lower() == "word"):
        del words[0]  # the Projector wants a header if there are several columns
    if len(words) != len(values):
        raise CountbridgeError(
            f"{file}: has {len(values):,} rows, but {len(words):,} words are given; "
            "give one word for each row, with no header"
        )
    collector = RowCollector(file, values.shape[1], None, replace(spec, encoding=None))
    collector.add([word.partition("\t")[0].encode(errors="replace") for word in words], values)
    return collector.finish()


def _matrix(file: Path, content: bytes) -> NDArray[np.float32]:
    values: NDArray[Any]
    try:
        if content.startswith(_NPY):
            values = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        else:
            [text] = whole_to_the_end(file, [content])
            values = np.loadtxt(io.BytesIO(text.replace(b",", b" ")), np.float32, ndmin=2)
    except CountbridgeError:
        raise
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise CountbridgeError(f"{file}: is not a plain matrix of numbers ({cause})") from None
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not 0 < values.shape[1] <= MAX_WIDTH:
        raise CountbridgeError(
            f"{file}: holds {values.dtype} of shape {values.shape}; give a matrix with 1 to "
            f"{MAX_WIDTH:,} numbers in a row"
        )
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def _words(spec: VectorSpec) -> list[str]:
    if not isinstance(spec.words, str | os.PathLike):
        return list(map(str, spec.words if spec.words is not None else ()))
    decoding = Decoding(spec.encoding, remedy="name its encoding with --vectors-encoding")
    text = "".join(decoding.text(os.fspath(spec.words), read_blocks(spec.words)))
    return text.rstrip("\n").split("\n")
