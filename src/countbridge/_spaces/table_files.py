"""Vectors stored as a table (from pandas, R or a spreadsheet), or as a matrix without words."""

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
from countbridge._io.cells import MISSING, is_majority, is_number
from countbridge._io.compression import read_blocks
from countbridge._io.decoding import TextDecoder
from countbridge._io.spreadsheets import Cells, Line, Sheet, open_sheet
from countbridge._options import text_for_interface
from countbridge._spaces.row_collector import (
    MAX_WIDTH,
    RowCollector,
    VectorSpec,
    encoding_advice,
    quote_bytes,
)
from countbridge._spaces.space import Space
from countbridge._spaces.word2vec_files import VALUE_PATTERN, check_not_truncated

_QUOTED_WORD = re.compile(r'".+"\s')
_WORD_COLUMN_NAMES = ("word", "words", "token", "term", "key", "name", "label", "lemma")
# When a table with an unnamed index is read and saved again, pandas names the index "Unnamed: 0"
# and R's readr names it "...1".
_INDEX_COLUMN_NAMES = ("", "id", "index", "unnamed: 0", "...1")
_VALUES_PER_BATCH = 1 << 18

_NPY_MAGIC = b"\x93NUMPY"


def detect_table(lines: list[str]) -> Sheet | None:
    """Return the table that starts with these lines.

    Returns None if the lines are not a table, or if they can be read as word2vec or GloVe text.
    """
    sheet = _open_table("", enumerate(lines, 1))
    is_whitespace_separated = sheet.separator in "\t "
    if sheet.header:
        # In a whitespace-separated file, the line `word 0 1` could be the vector of "word" rather
        # than a header.
        integers = [cell for cell in sheet.header[1:] if cell.isdecimal()]
        may_be_vector = (
            is_whitespace_separated
            and sheet.header[0]
            and integers
            and integers[:3] != ["0", "1", "2"]
        )
        return sheet if _is_header(sheet.header) and not may_be_vector else None
    if sheet.column_kinds.count("text") > 1 or "number" not in sheet.column_kinds[1:]:
        return None
    if is_whitespace_separated:
        is_quoted = len(sheet.first_rows) > 1 and all(map(_QUOTED_WORD.match, filter(None, lines)))
        return sheet if is_quoted else None
    # In a line such as `cat 0.5,0.1`, a space follows the word but commas separate the values. This
    # is not a table, because its first cell would hold both the word and a value.
    split_cells = (cells[0].rpartition(" ") for cells in sheet.first_rows)
    has_mixed_separators = is_majority(
        word and is_number(value.lstrip("[")) for word, _, value in split_cells
    )
    return None if has_mixed_separators else sheet


def read_table_rows(path: Path, lines: Iterable[Line], spec: VectorSpec) -> Space:
    """Read the vectors from a table that `detect_table` has recognised."""
    sheet = _open_table(str(path), lines)
    named_word_columns = [
        i for i, name in enumerate(sheet.header) if name.lower() in _WORD_COLUMN_NAMES
    ]
    text_columns = [i for i, kind in enumerate(sheet.column_kinds) if kind == "text"]
    word_column = named_word_columns[-1] if named_word_columns else next(iter(text_columns), 0)
    value_columns = [i for i in range(sheet.width) if i != word_column]
    if word_column and sheet.header and sheet.header[0].lower() in _INDEX_COLUMN_NAMES:
        del value_columns[0]
    n_dims = len(value_columns)
    collector = RowCollector(path, n_dims, None, replace(spec, encoding=None))
    rows = (row for row in sheet.rows() if "".join(row[1]).strip())
    while batch := list(islice(rows, max(1, _VALUES_PER_BATCH // sheet.width))):
        values = np.empty((len(batch), n_dims), np.float32)
        for i, (line, cells) in enumerate(batch):
            try:
                if len(cells) < sheet.width:
                    n_values = len(cells) - sheet.width + n_dims
                    raise ValueError(f"expected a word and {n_dims} values but found {n_values}")
                with np.errstate(over="ignore"):
                    values[i] = _parse_numbers([cells[column] for column in value_columns])
            except ValueError as error:
                problem = f"{error}; fix the row, or copy the file again"
                raise collector.error(collector.n_rows_read + i + 1, line, problem) from None
        words = [cells[word_column].encode(errors="replace") for _, cells in batch]
        collector.add(words, values, [line for line, _ in batch])
    return collector.finish()


def csv_header(width: int) -> bytes:
    return ",".join(["word", *map(str, range(width))]).encode() + b"\n"


def encode_csv_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """Encode rows as CSV. Every word is quoted, so that none is mistaken for a number."""
    # Imported here, so that reading vectors does not import numba.
    from countbridge._spaces.float_formatting import format_float_rows

    lines = zip(words, format_float_rows(values, b","), strict=True)
    return b"".join(b'"%s",%s\n' % (word.replace(b'"', b'""'), row) for word, row in lines)


def _open_table(name: str, lines: Iterable[Line]) -> Sheet:
    # pandas starts a space-separated header with an empty name for the index. Quote that name, so
    # that it is not dropped as leading whitespace.
    lines = (
        (number, '""' + line if number == 1 and line[:3] == " 0 " else line)
        for number, line in lines
    )
    sheet = open_sheet(name, lines, ",;\t ", _is_header)
    # R writes no header cell for the column of row names.
    if sheet.header and len(sheet.header) == len(sheet.column_kinds) - 1:
        return replace(sheet, header=["", *sheet.header])
    return sheet


def _is_header(cells: Cells) -> bool:
    """Return whether the cells are a header row.

    A header names the dimensions in sequence (0 1 2, V1 V2 V3 or x y z). It may have up to two more
    cells, which name the index column and the word column.
    """
    names = [
        name for name in cells if name.lower() not in (*_WORD_COLUMN_NAMES, *_INDEX_COLUMN_NAMES)
    ]
    if not names or len(names) < len(cells) - 2:
        return False
    if len(names) == len(cells) > 4 and not names[0][-1].isdecimal():
        # The first cell may be an unknown name for the word column, so retry with "word" there.
        return _is_header(["word", *cells[1:]])
    if 1 < len(names) < len(cells) and all(re.fullmatch("[A-Za-z]", name) for name in names):
        return True
    prefix = names[0].rstrip("0123456789")
    numbers = [name.removeprefix(prefix) for name in names]
    if not all(number.isdecimal() and len(number) < 9 for number in numbers):
        return False
    is_sequential = {int(number) - i for i, number in enumerate(numbers)} in ({0}, {1})
    return is_sequential and (len(names) < len(cells) or (bool(prefix) and len(names) > 1))


def _parse_numbers(texts: Cells) -> list[float]:
    try:
        return list(map(float, texts))
    except ValueError:
        return list(map(_parse_number, texts))


def _parse_number(text: str) -> float:
    """Parse a cell. A comma is a decimal mark, since vectors have no thousands separators."""
    if text.strip().lower() in MISSING:
        return np.nan
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError(f"{quote_bytes(text.encode())} is not a number") from None


def is_bare_matrix(first_block: bytes, lines: list[bytes], has_word_list: bool) -> bool:
    """Return whether the file is a matrix of numbers without words.

    A first column of integers is ambiguous, because words can be integers, such as node ids. It is
    treated as part of the matrix only if the user passed a separate word list.
    """
    if first_block.startswith(_NPY_MAGIC):
        return True
    rows = [line.replace(b",", b" ").split() for line in lines[:20]]
    if (
        len(set(map(len, rows))) != 1
        or not rows[0]
        or not all(all(map(VALUE_PATTERN.fullmatch, row)) for row in rows)
    ):
        return False
    n_non_integers = sum(not row[0].isdigit() for row in rows)
    return has_word_list or (len(rows[0]) > 1 and 2 * n_non_integers >= len(rows))


def read_bare_matrix(file: Path, blocks: Iterable[bytes], spec: VectorSpec) -> Space:
    """Read a matrix of numbers, and label its rows with `spec.words`."""
    if spec.words is None:
        fix = text_for_interface(
            python="pass them to `cb.read_vectors` as `words`, in row order",
            cli="pass them with --vectors-words FILE, one per line and in row order",
            config="save the vectors with a word at the start of each row",
        )
        raise CountbridgeError(f"{file}: has numbers but no words; {fix}")
    values, words = _parse_matrix(file, b"".join(blocks)), _read_words(spec)
    if len(words) == len(values) + 1 and ("\t" in words[0] or words[0].lower() == "word"):
        del words[0]  # a header line, as in the metadata files of TensorFlow's Embedding Projector
    if len(words) != len(values):
        raise CountbridgeError(
            f"{file}: has {len(values):,} rows, but {len(words):,} words were passed; "
            "pass one word per row, with no header"
        )
    collector = RowCollector(file, values.shape[1], None, replace(spec, encoding=None))
    collector.add([word.partition("\t")[0].encode(errors="replace") for word in words], values)
    return collector.finish()


def _parse_matrix(file: Path, content: bytes) -> NDArray[np.float32]:
    values: NDArray[Any]
    try:
        if content.startswith(_NPY_MAGIC):
            values = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        else:
            [text] = check_not_truncated(file, [content])
            values = np.loadtxt(io.BytesIO(text.replace(b",", b" ")), np.float32, ndmin=2)
    except CountbridgeError:
        raise
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise CountbridgeError(f"{file}: is not a plain matrix of numbers ({cause})") from None
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not 0 < values.shape[1] <= MAX_WIDTH:
        raise CountbridgeError(
            f"{file}: contains {values.dtype} values of shape {values.shape}; expected a numeric "
            f"matrix with 1 to {MAX_WIDTH:,} columns"
        )
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def _read_words(spec: VectorSpec) -> list[str]:
    if not isinstance(spec.words, str | os.PathLike):
        return list(map(str, spec.words if spec.words is not None else ()))
    decoding = TextDecoder(spec.encoding, advice=encoding_advice())
    text = "".join(decoding.decode(os.fspath(spec.words), read_blocks(spec.words)))
    return text.rstrip("\n").split("\n")
