"""Format detection for corpus files, and dispatch to the reader of each format.

A file is decoded in blocks of text. A record is a table row or a JSON object. The optional
`covariates` argument is a collector: it receives each document's metadata, such as party or year,
as the file is read.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_majority
from countbridge._io.compression import (
    Member,
    check_suffix_matches_content,
    strip_compression_suffix,
)
from countbridge._io.decoding import line_batches
from countbridge._io.frames import as_frame, is_frame, open_frame
from countbridge._io.spreadsheets import Line
from countbridge._io.workbooks import open_workbook
from countbridge._text import content_checks, records, vertical
from countbridge._text.covariates import Covariates
from countbridge._text.markup import (
    is_gutenberg_book,
    remove_markup,
    remove_markup_streaming,
    starts_with_markup,
    strip_gutenberg_boilerplate,
)
from countbridge._text.spec import TextFormat, TextSpec, text_option
from countbridge._text.wrapping import (
    PARAGRAPH_BREAK,
    is_hard_wrapped,
    join_wrapped_lines,
    rejoin_hyphenated_words,
)

BLOCK_BYTES = 1 << 18

# The line number at which a document starts, and its text as one string or a stream of pieces.
Document = tuple[int, str | Iterable[str]]

_PREVIEW_CHARACTERS = 1 << 16  # the preview is the start of a file, used to detect its format
_MAX_PARAGRAPH_LINES = 40
_MARKUP_SUFFIXES = (".htm", ".html", ".sgm", ".sgml", ".tei", ".xhtml", ".xml")
_BINARY_VECTORS = re.compile(rb"\x93NUMPY|\d++ \d++\n\S++ .{0,999}[\0-\x08\x0e-\x1a]", re.DOTALL)
JSON_START = re.compile(r'\s*+(\[\s*+)?\{\s*+"[^"\n]*+"\s*+:')


class DocumentStream(NamedTuple):
    """A file's documents, and whether their lines still need to be joined into paragraphs."""

    documents: Iterable[Document]
    needs_line_joining: bool = False


def open_file(
    member: Member, spec: TextSpec, covariates: Covariates | None = None
) -> DocumentStream:
    """Open a file as a stream of documents.

    Each record is a document, and a file without records is a single document. With `covariates`,
    such a file is instead split into lines or paragraphs, unless `one_document_per_file` is true.
    """
    name, suffix = member.name, strip_compression_suffix(Path(member.name.lower())).suffix
    if member.kind == "fastText" or _BINARY_VECTORS.match(member.head):
        raise CountbridgeError(f"{name}: {content_checks.VECTOR_FILE_MESSAGE}")
    if member.kind:
        texts = _read_binary_table(member, _apply_default_field(spec, covariates), covariates)
        return _open_texts(name, texts, spec)
    if spec.format == "auto":
        check_suffix_matches_content(member)
    blocks = records.build_decoder(spec).decode(name, member.blocks(BLOCK_BYTES))
    first_block = next(blocks)
    all_blocks, preview = chain([first_block], blocks), first_block[:_PREVIEW_CHARACTERS]
    format = _detect_format(suffix, preview, spec)
    if (spec.format, format, spec.field) == ("auto", "csv", None):
        content_checks.reject_vertical_text(name, preview)
    reader = _FORMATS[format]
    if reader.has_records:
        texts = reader.read(name, all_blocks, _apply_default_field(spec, covariates), covariates)
        return _open_texts(name, texts, spec)
    pieces = reader.read(name, all_blocks, spec)
    if is_detected_as_plain := (spec.format, format) == ("auto", "text"):
        content_checks.require_prose(name, preview, spec)
    is_prose = is_detected_as_plain and not spec.tokenized
    if spec.strip_markup or is_prose:
        is_html_or_xml = suffix in _MARKUP_SUFFIXES or starts_with_markup(preview)
        joins_lines_in_elements = (
            is_html_or_xml and not spec.tokenized and spec.join_lines is not False
        )
        pieces = remove_markup_streaming(
            pieces, is_html_or_xml or spec.strip_markup, joins_lines_in_elements
        )
    if is_prose and is_gutenberg_book(preview):
        pieces = strip_gutenberg_boilerplate(pieces)
    is_one_document = bool(covariates and covariates.one_document_per_file)
    if (needs_line_joining := spec.join_lines) is None:
        if is_one_document:
            needs_line_joining = format == "text" and not spec.tokenized
        else:
            needs_line_joining = is_prose and is_hard_wrapped(preview)
    if not covariates:
        return DocumentStream([(1, pieces)], needs_line_joining)
    covariates.require_columns(name, header=())
    if is_one_document:
        whole_text = "".join(pieces)
        is_kept = covariates.add_document(name, 1, {}, whole_text)
        return DocumentStream([(1, whole_text)] if is_kept else [], needs_line_joining)
    documents = _split_into_documents(name, pieces, needs_line_joining, covariates)
    return DocumentStream(documents, needs_line_joining)


def open_records(
    name: str, data: Any, spec: TextSpec, covariates: Covariates | None
) -> DocumentStream:
    """Open a data frame, or an iterable of dictionaries or named tuples, as documents."""
    spec = replace(spec, field="text") if spec.field is None else spec
    if is_frame(data):
        rows = records.frame_records(name, as_frame(name, data), spec.field, covariates)
    else:
        rows = ((number, _as_record(name, number, item)) for number, item in enumerate(data, 1))
    return _open_texts(name, records.texts_from_records(name, rows, spec, covariates), spec)


def json_records(name: str, text: Iterable[str]) -> Iterator[records.Record]:
    """Stream the objects of a JSON Lines file or a JSON array."""
    blocks = iter(text)
    first_block = next(blocks, "")
    if first_block.lstrip().startswith("["):
        return records.json_array(name, chain([first_block], blocks))
    return records.json_lines(name, _numbered_lines(name, chain([first_block], blocks)))


def _read_binary_table(
    member: Member, spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    """Yield the row number and text of each row of an Excel, Parquet, Arrow or Stata file."""
    if member.kind == "Excel":
        sheet = open_workbook(member, records.build_header_predicate(spec))
        yield from records.sheet_texts(sheet, spec, covariates)
        return
    with open_frame(member, spec.encoding) as frame:
        if spec.field is None and spec.column in range(1, len(frame.header) + 1):
            spec = replace(spec, field=frame.header[(spec.column or 0) - 1])
        rows = records.frame_records(member.name, frame, spec.field, covariates)
        yield from records.texts_from_records(member.name, rows, spec, covariates)


def _as_record(name: str, number: int, item: Any) -> Mapping[Any, Any]:
    record = item._asdict() if hasattr(item, "_asdict") else item
    if not isinstance(record, Mapping):
        raise CountbridgeError(
            f"{name}, item {number}: is not a record; the first item is a dictionary or named "
            "tuple, so every item must be one"
        )
    return record


def _open_texts(name: str, texts: Iterator[Line], spec: TextSpec) -> DocumentStream:
    """Open each record's text as a document. Raise an error if the first texts are POS-tagged.

    By default, a single line break inside a text counts as a space.
    """
    joins_lines = not spec.tokenized if spec.join_lines is None else spec.join_lines

    texts = _clean_texts(texts, spec, joins_lines)
    first_documents, n_characters = [], 0
    while n_characters < _PREVIEW_CHARACTERS and (document := next(texts, None)):
        first_documents.append(document)
        n_characters += len(document[1]) + len(PARAGRAPH_BREAK)
    preview = PARAGRAPH_BREAK.join(text[:_PREVIEW_CHARACTERS] for _, text in first_documents)
    content_checks.reject_tagged_words(name, preview, spec)
    return DocumentStream(chain(first_documents, texts))


def _clean_texts(texts: Iterable[Line], spec: TextSpec, joins_lines: bool) -> Iterator[Line]:
    """Remove markup and Project Gutenberg boilerplate from each text, and join its lines."""
    is_prose, strips_markup = not spec.tokenized, spec.strip_markup
    for line_number, text in texts:
        # Most texts have no markup. Skipping `remove_markup` for them saves about 5% of the time.
        may_have_markup = "<" in text or "&" in text or "_" in text or "\x1b" in text
        if strips_markup or (is_prose and may_have_markup):
            text = remove_markup(text, strips_markup)
        if "\n" in text:
            if is_prose and is_gutenberg_book(text):
                text = "".join(strip_gutenberg_boilerplate([text]))
            if joins_lines:
                text = join_wrapped_lines(rejoin_hyphenated_words(text) if is_prose else text)
        yield line_number, text


def _apply_default_field(spec: TextSpec, covariates: Covariates | None) -> TextSpec:
    """Set `field` to "text" if covariates are requested and no text column was specified."""
    needs_default = covariates and spec.field is None and spec.column is None
    return replace(spec, field="text") if needs_default else spec


def _split_into_documents(
    name: str, pieces: Iterable[str], by_paragraph: bool, covariates: Covariates
) -> Iterator[Document]:
    """Yield each line of plain text as a document, or each paragraph if `by_paragraph` is set."""
    covariates.has_line_documents = True
    lines = _numbered_lines(name, pieces)
    for number, text in _group_paragraphs(lines) if by_paragraph else lines:
        if covariates.add_document(name, number, {}, text):
            yield number, text


def _group_paragraphs(lines: Iterable[Line]) -> Iterator[Line]:
    """Group lines into paragraphs, which end at blank lines.

    Long paragraphs are split, so that a book without blank lines still yields many documents.
    """
    for _, run in groupby(lines, lambda line: bool(line[1].strip())):
        while paragraph := list(islice(run, _MAX_PARAGRAPH_LINES)):
            yield paragraph[0][0], "\n".join(text for _, text in paragraph)


def _detect_format(suffix: str, preview: str, spec: TextSpec) -> TextFormat:
    if spec.format != "auto":
        return spec.format
    for name, format in _FORMATS.items():
        if suffix in format.suffixes:
            return name
    if JSON_START.match(preview):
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
    # A column number was given. It can refer to a table, or to vertical text (one token per line).
    # Plain text counts as having one column.
    if spec.column == 1 and not (
        content_checks.has_columns(preview) or vertical.has_pos_column(lines)
    ):
        return "text"
    if "\t" not in preview:
        return "csv" if content_checks.has_columns(preview) else "vertical"
    cells = [cell for line in lines for cell in line.split("\t")[spec.column - 1 : spec.column]]
    return "csv" if is_majority(" " in cell for cell in cells) else "vertical"


def _read_plain(name: str, blocks: Iterable[str], spec: TextSpec) -> Iterable[str]:
    return blocks


def _read_vertical(name: str, blocks: Iterable[str], spec: TextSpec) -> Iterable[str]:
    return vertical.vertical_text(name, _line_batches(name, blocks), spec.column or 1)


def _read_conllu(name: str, blocks: Iterable[str], spec: TextSpec) -> Iterable[str]:
    return vertical.conllu_text(name, _line_batches(name, blocks), max(spec.column or 2, 2))


def _read_json(
    name: str, blocks: Iterable[str], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    return records.texts_from_records(name, json_records(name, blocks), spec, covariates)


def _read_csv(
    name: str, blocks: Iterable[str], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    sheet = records.open_csv(name, _numbered_lines(name, blocks), spec)
    return records.sheet_texts(sheet, spec, covariates)


def _line_batches(name: str, blocks: Iterable[str]) -> Iterator[list[str]]:
    advice = (
        f"split the record, or read the file as plain text with {text_option('format', 'text')}"
    )
    return line_batches(name, blocks, records.MAX_RECORD_CHARACTERS, advice)


def _numbered_lines(name: str, blocks: Iterable[str]) -> Iterator[Line]:
    return enumerate(chain.from_iterable(_line_batches(name, blocks)), 1)


class _Format(NamedTuple):
    """The reader and file suffixes of a corpus format.

    `read(name, blocks, spec)` yields the corpus text in pieces. If `has_records` is set, `read`
    also takes `covariates`, and instead yields the line number and text of each record.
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
