"""Tells the format of a corpus's file, and hands it to the reader that finds its documents."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from countbridge._io.compression import Member, plain_name
from countbridge._io.decoding import Decoding, line_batches
from countbridge._io.spreadsheets import Line, mostly
from countbridge._text import vertical
from countbridge._text.covariates import Covariates
from countbridge._text.markup import starts_with_markup, without_markup
from countbridge._text.records import MAX_RECORD_CHARACTERS, frame_texts, json_texts, table_texts
from countbridge._text.spec import TextFormat, TextSpec, option

BLOCK_BYTES = 1 << 18

# The line of its file on which a document starts, and its text, whole or in pieces.
Document = tuple[int, str | Iterable[str]]

_MARKUP_SUFFIXES = (".htm", ".html", ".sgm", ".sgml", ".tei", ".xhtml", ".xml")
_JSON = re.compile(r'\s*+(\[\s*+)?\{\s*+"[^"\n]*+"\s*+:')


class OpenFile(NamedTuple):
    """A file's documents. `doubt` says what else the file seems to be, and how to read that."""

    documents: Iterable[Document]
    doubt: str | None


def open_file(member: Member, spec: TextSpec, covariates: Covariates | None = None) -> OpenFile:
    """The rows or records of a file, or else the whole file as one document.

    With `covariates`, a file that has no rows has a document on each line.
    """
    name, blocks = member.name, member.blocks(BLOCK_BYTES)
    first = next(blocks, b"")
    decoding = Decoding(
        spec.encoding,
        remedy=f"name the file's encoding, such as cp1252 or latin-1, with {option('encoding')}",
        skip_option=option("skip_bad_bytes"),
        skips=spec.skip_bad_bytes,
    )
    preview, suffix = decoding.preview(first), plain_name(Path(name.lower())).suffix
    format = _format_of(suffix, preview, spec)
    if not spec.skip_bad_bytes:
        decoding = replace(decoding, western=_FORMATS[format].western)
    text, reader = decoding.text(name, chain([first], blocks)), _FORMATS[format]
    documents: Iterable[Document]
    if reader.has_records:
        documents = reader.read(name, _lines(name, text), _with_field(spec, covariates), covariates)
    else:
        documents = reader.read(name, text, spec)
    is_guessed_text = (spec.format, format) == ("auto", "text")
    is_marked_up = is_guessed_text and (suffix in _MARKUP_SUFFIXES or starts_with_markup(preview))
    if spec.strip_markup or (is_marked_up and not spec.tokenized):
        documents = _stripped(documents)
    if covariates and not reader.has_records:
        documents = _by_line(name, documents, spec, covariates)
    return OpenFile(documents, _doubt(preview[:2000], spec) if is_guessed_text else None)


def open_frame(name: str, frame: Any, spec: TextSpec, covariates: Covariates | None) -> OpenFile:
    """The rows of a DataFrame."""
    documents = frame_texts(name, frame, _with_field(spec, covariates), covariates)
    return OpenFile(_stripped(documents) if spec.strip_markup else documents, None)


def _with_field(spec: TextSpec, covariates: Covariates | None) -> TextSpec:
    is_unsaid = covariates and spec.field is None and spec.column is None
    return replace(spec, field="text") if is_unsaid else spec


def _by_line(
    name: str, documents: Iterable[Document], spec: TextSpec, covariates: Covariates
) -> Iterator[Document]:
    covariates.require(name, found=(), columns=())
    lines = _lines(name, chain.from_iterable(text for _, text in documents))
    for _, run in groupby(lines, lambda line: bool(line[1].strip()) if spec.join_lines else line):
        numbers, texts = zip(*run, strict=True)
        text = "\n".join(texts)
        if covariates.admits(name, numbers[0], [name] * len(covariates.names), text):
            yield numbers[0], text


def _stripped(documents: Iterable[Document]) -> Iterator[Document]:
    for line, text in documents:
        yield line, without_markup([text] if isinstance(text, str) else text)


def _format_of(suffix: str, preview: str, spec: TextSpec) -> TextFormat:
    if spec.format != "auto":
        return spec.format
    for known, format in _FORMATS.items():
        if suffix in format.suffixes:
            return known
    if _JSON.match(preview):
        return "jsonl"
    if spec.field is not None:
        return "csv"
    lines = preview.split("\n")
    if "\t" in preview and vertical.is_conllu(lines):
        return "conllu"
    if "<" in preview and vertical.is_vertical(lines):
        return "vertical"
    if spec.column is None or spec.column == 1:
        return "text"
    cells = [cell for line in lines for cell in line.split("\t")[spec.column - 1 : spec.column]]
    return "csv" if mostly(" " in cell for cell in cells) else "vertical"


def _doubt(start: str, spec: TextSpec) -> str | None:
    lines = start.split("\n")
    if vertical.has_tags(lines) or vertical.has_word_columns(lines):
        return (
            f"seems to have a word and its tags on each line, as in {start.strip()[:30]!r}, and "
            f"the tags are counted as words; read it with {option('format vertical')}"
        )
    if not spec.tokenized and (example := vertical.word_with_tag(start)):
        return (
            f"seems to have a tag on each word, as in {example[:30]!r}, and the tags are counted "
            f"as words; remove them, or keep each with its word by {option('tokenized')}"
        )
    return None


def _read_plain(name: str, text: Iterable[str], spec: TextSpec) -> Iterator[Document]:
    yield 1, text


def _read_vertical(name: str, text: Iterable[str], spec: TextSpec) -> Iterator[Document]:
    yield 1, vertical.vertical_text(name, _line_batches(name, text), spec.column or 1)


def _read_conllu(name: str, text: Iterable[str], spec: TextSpec) -> Iterator[Document]:
    yield 1, vertical.conllu_text(name, _line_batches(name, text), max(spec.column or 2, 2))


def _line_batches(name: str, text: Iterable[str]) -> Iterator[list[str]]:
    remedy = "split the record, or read plain text with --corpus-format text"
    return line_batches(name, text, MAX_RECORD_CHARACTERS, remedy)


def _lines(name: str, text: Iterable[str]) -> Iterator[Line]:
    return enumerate(chain.from_iterable(_line_batches(name, text)), 1)


class _Format(NamedTuple):
    """`read` takes a name, the text and the spec. With records, it takes lines, and covariates."""

    read: Callable[..., Iterable[Document]]
    suffixes: tuple[str, ...] = ()
    western: str | None = None
    has_records: bool = False


# To add a format, add its name to TextFormat and its reader here.
_FORMATS: dict[TextFormat, _Format] = {
    "text": _Format(_read_plain),
    "vertical": _Format(_read_vertical, (".vert", ".vrt"), western="latin_1"),  # as ukWaC is
    "conllu": _Format(_read_conllu, (".conllu",)),
    "jsonl": _Format(json_texts, (".json", ".jsonl", ".ndjson"), has_records=True),
    "csv": _Format(table_texts, (".csv", ".tsv"), has_records=True),
}
