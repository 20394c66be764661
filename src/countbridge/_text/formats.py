"""Tells the format of a corpus's file, and hands it to the reader that finds its documents."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from countbridge._errors import CountbridgeError
from countbridge._io.cells import mostly
from countbridge._io.compression import Member, plain_name, require_kind_as_named
from countbridge._io.decoding import line_batches
from countbridge._io.frames import as_frame, is_frame, open_frame
from countbridge._io.spreadsheets import Line
from countbridge._io.workbooks import open_workbook
from countbridge._text import prose, records, vertical
from countbridge._text.covariates import Covariates
from countbridge._text.markup import (
    gutenberg_text,
    is_gutenberg_book,
    pieces_without_markup,
    starts_with_markup,
    without_markup,
)
from countbridge._text.spec import TextFormat, TextSpec
from countbridge._text.wrapping import BREAK, is_wrapped, with_lines_joined, with_words_rejoined

BLOCK_BYTES = 1 << 18

# The line of its file on which a document starts, and its text, whole or in pieces.
Document = tuple[int, str | Iterable[str]]

_PREVIEW_CHARACTERS = 1 << 16
_PARAGRAPH_LINES = 40
_MARKUP_SUFFIXES = (".htm", ".html", ".sgm", ".sgml", ".tei", ".xhtml", ".xml")
_BINARY_VECTORS = re.compile(rb"\x93NUMPY|\d++ \d++\n\S++ .{0,999}[\0-\x08\x0e-\x1a]", re.DOTALL)
STARTS_JSON = re.compile(r'\s*+(\[\s*+)?\{\s*+"[^"\n]*+"\s*+:')


class OpenFile(NamedTuple):
    """A file's documents, and whether their lines are yet to be joined into paragraphs."""

    documents: Iterable[Document]
    joins_lines: bool = False


def open_file(member: Member, spec: TextSpec, covariates: Covariates | None = None) -> OpenFile:
    """The rows or records of a file, or else the whole file as one document.

    With `covariates`, a file that has no rows usually has a document on each line.
    """
    name, suffix = member.name, plain_name(Path(member.name.lower())).suffix
    if member.kind == "fastText" or _BINARY_VECTORS.match(member.head):
        raise CountbridgeError(f"{name}: {prose.HOLDS_VECTORS}")
    if member.kind:
        texts = _binary_texts(member, _with_field(spec, covariates), covariates)
        return _open_texts(name, texts, spec)
    if spec.format == "auto":
        require_kind_as_named(member)
    rest = records.decoding_for(spec).text(name, member.blocks(BLOCK_BYTES))
    first = next(rest)
    text, preview = chain([first], rest), first[:_PREVIEW_CHARACTERS]
    format = _format_of(suffix, preview, spec)
    if (spec.format, format, spec.field) == ("auto", "csv", None):
        prose.require_rows(name, preview)
    reader = _FORMATS[format]
    if reader.has_records:
        texts = reader.read(name, text, _with_field(spec, covariates), covariates)
        return _open_texts(name, texts, spec)
    pieces = reader.read(name, text, spec)
    if is_guessed_text := (spec.format, format) == ("auto", "text"):
        prose.require_prose(name, preview, spec)
    is_prose = is_guessed_text and not spec.tokenized
    if spec.strip_markup or is_prose:
        is_marked_up = suffix in _MARKUP_SUFFIXES or starts_with_markup(preview)
        unwraps = is_marked_up and not spec.tokenized and spec.join_lines is not False
        pieces = pieces_without_markup(pieces, is_marked_up or spec.strip_markup, unwraps)
    if is_prose and is_gutenberg_book(preview):
        pieces = gutenberg_text(pieces)
    is_whole = bool(covariates and covariates.takes_whole_files)
    if (joins := spec.join_lines) is None:
        is_running_text = format == "text" and not spec.tokenized
        joins = is_running_text if is_whole else is_prose and is_wrapped(preview)
    if not covariates:
        return OpenFile([(1, pieces)], joins)
    covariates.require(name, header=())
    if is_whole:
        whole = "".join(pieces)
        return OpenFile([(1, whole)] if covariates.admits(name, 1, {}, whole) else [], joins)
    return OpenFile(_by_line(name, pieces, joins, covariates), joins)


def open_records(name: str, given: Any, spec: TextSpec, covariates: Covariates | None) -> OpenFile:
    """The rows of a frame, or an iterable of dictionaries or named tuples."""
    spec = replace(spec, field="text") if spec.field is None else spec
    if is_frame(given):
        rows = records.frame_records(name, as_frame(name, given), spec.field, covariates)
    else:
        rows = ((number, _as_record(name, number, each)) for number, each in enumerate(given, 1))
    return _open_texts(name, records.record_texts(name, rows, spec, covariates), spec)


def json_records(name: str, text: Iterable[str]) -> Iterator[records.Record]:
    """The objects of a file of JSON: one on each line, or all in one array."""
    blocks = iter(text)
    first = next(blocks, "")
    if first.lstrip().startswith("["):
        return records.json_array(name, chain([first], blocks))
    return records.json_lines(name, _lines(name, chain([first], blocks)))


def _binary_texts(member: Member, spec: TextSpec, covariates: Covariates | None) -> Iterator[Line]:
    if member.kind == "Excel":
        sheet = open_workbook(member, records.names_field(spec))
        yield from records.sheet_texts(sheet, spec, covariates)
        return
    with open_frame(member, spec.encoding) as frame:
        if spec.field is None and spec.column in range(1, len(frame.header) + 1):
            spec = replace(spec, field=frame.header[(spec.column or 0) - 1])
        rows = records.frame_records(member.name, frame, spec.field, covariates)
        yield from records.record_texts(member.name, rows, spec, covariates)


def _as_record(name: str, number: int, item: Any) -> Mapping[Any, Any]:
    record = item._asdict() if hasattr(item, "_asdict") else item
    if not isinstance(record, Mapping):
        raise CountbridgeError(f"{name}, item {number}: is no record, though the first one is")
    return record


def _open_texts(name: str, texts: Iterator[Line], spec: TextSpec) -> OpenFile:
    """Within a cell or a record, a single line break is white space."""
    joins = not spec.tokenized if spec.join_lines is None else spec.join_lines

    texts = _cleaned(texts, spec, joins)
    first, size = [], 0
    while size < _PREVIEW_CHARACTERS and (document := next(texts, None)):
        first.append(document)
        size += len(document[1]) + len(BREAK)
    preview = BREAK.join(text[:_PREVIEW_CHARACTERS] for _, text in first)
    prose.require_bare_words(name, preview, spec)
    return OpenFile(chain(first, texts))


def _cleaned(texts: Iterable[Line], spec: TextSpec, joins_lines: bool) -> Iterator[Line]:
    is_prose, strips_markup = not spec.tokenized, spec.strip_markup
    for line, text in texts:
        # Most rows have no markup, and a call for each would slow a table by a twentieth.
        may_be_marked = "<" in text or "&" in text or "_" in text or "\x1b" in text
        if strips_markup or (is_prose and may_be_marked):
            text = without_markup(text, strips_markup)
        if "\n" in text:
            if is_prose and is_gutenberg_book(text):
                text = "".join(gutenberg_text([text]))
            if joins_lines:
                text = with_lines_joined(with_words_rejoined(text) if is_prose else text)
        yield line, text


def _with_field(spec: TextSpec, covariates: Covariates | None) -> TextSpec:
    is_unsaid = covariates and spec.field is None and spec.column is None
    return replace(spec, field="text") if is_unsaid else spec


def _by_line(
    name: str, pieces: Iterable[str], joins_lines: bool, covariates: Covariates
) -> Iterator[Document]:
    covariates.has_lines = True
    lines = _lines(name, pieces)
    for number, text in _paragraphs(lines) if joins_lines else lines:
        if covariates.admits(name, number, {}, text):
            yield number, text


def _paragraphs(lines: Iterable[Line]) -> Iterator[Line]:
    """A book with no blank lines must still fall into many documents, so a long run is cut."""
    for _, run in groupby(lines, lambda line: bool(line[1].strip())):
        while some := list(islice(run, _PARAGRAPH_LINES)):
            yield some[0][0], "\n".join(text for _, text in some)


def _format_of(suffix: str, preview: str, spec: TextSpec) -> TextFormat:
    if spec.format != "auto":
        return spec.format
    for known, format in _FORMATS.items():
        if suffix in format.suffixes:
            return known
    if STARTS_JSON.match(preview):
        return "jsonl"
    if spec.field is not None:
        return "csv"
    lines = preview.split("\n")
    if "\t" in preview and vertical.is_conllu(lines):
        return "conllu"
    if "<" in preview and vertical.is_vertical(lines):
        return "vertical"
    if spec.column is None:
        return "text"
    if spec.column == 1 and not (prose.has_columns(preview) or vertical.has_tags(lines)):
        return "text"
    if "\t" not in preview:
        return "csv" if prose.has_columns(preview) else "vertical"
    cells = [cell for line in lines for cell in line.split("\t")[spec.column - 1 : spec.column]]
    return "csv" if mostly(" " in cell for cell in cells) else "vertical"


def _read_plain(name: str, text: Iterable[str], spec: TextSpec) -> Iterable[str]:
    return text


def _read_vertical(name: str, text: Iterable[str], spec: TextSpec) -> Iterable[str]:
    return vertical.vertical_text(name, _line_batches(name, text), spec.column or 1)


def _read_conllu(name: str, text: Iterable[str], spec: TextSpec) -> Iterable[str]:
    return vertical.conllu_text(name, _line_batches(name, text), max(spec.column or 2, 2))


def _read_json(
    name: str, text: Iterable[str], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    return records.record_texts(name, json_records(name, text), spec, covariates)


def _read_csv(
    name: str, text: Iterable[str], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    return records.sheet_texts(records.open_csv(name, _lines(name, text), spec), spec, covariates)


def _line_batches(name: str, text: Iterable[str]) -> Iterator[list[str]]:
    remedy = "split the record, or read plain text with --corpus-format text"
    return line_batches(name, text, records.MAX_RECORD_CHARACTERS, remedy)


def _lines(name: str, text: Iterable[str]) -> Iterator[Line]:
    return enumerate(chain.from_iterable(_line_batches(name, text)), 1)


class _Format(NamedTuple):
    """`read` takes a name, the text and the spec, and gives the text in pieces.

    With records, it takes covariates too, and gives each record's line and text.
    """

    read: Callable[..., Any]
    suffixes: tuple[str, ...] = ()
    has_records: bool = False


# To add a format, add its name to TextFormat and its reader here.
_FORMATS: dict[TextFormat, _Format] = {
    "text": _Format(_read_plain),
    "vertical": _Format(_read_vertical, (".vert", ".vrt")),
    "conllu": _Format(_read_conllu, (".conllu",)),
    "jsonl": _Format(_read_json, (".json", ".jsonl", ".ndjson"), has_records=True),
    "csv": _Format(_read_csv, (".csv", ".tsv"), has_records=True),
}
