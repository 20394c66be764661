"""Reads a corpus of any accepted form as bounded blocks of UTF-8 that split no token."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.compression import members
from countbridge._io.frames import is_frame
from countbridge._io.paths import StrPath
from countbridge._io.progress import progress
from countbridge._text.characters import ASCII_SPACES
from countbridge._text.covariates import Covariates
from countbridge._text.files import corpus_files
from countbridge._text.formats import Document, OpenFile, open_file, open_records
from countbridge._text.spec import TextSpec
from countbridge._text.wrapping import (
    BREAK,
    LINE_END_HYPHENS,
    with_lines_joined,
    with_words_rejoined,
)

Corpus = StrPath | Sequence[StrPath] | Iterable[Sequence[str] | Mapping[str, Any]]  # or a frame

MAX_UNSPACED_CHARACTERS = 4_000_000
EXPANSION_ALLOWANCE = 256 * 10**6  # bytes that any file may unpack to
_BLOCK_CHARACTERS = 1 << 17
_TOKEN_LISTS, _FRAME = "the corpus", "the DataFrame"
_TEXTS = (
    "Strings are taken as paths, so give texts as pd.DataFrame({'text': texts}) with "
    "field='text', or as lists of words from cb.tokenize"
)


@dataclass(frozen=True)
class TextBlock:
    """Text of one file. A NUL, which no text holds, marks the start of each document in it."""

    file: int  # a position in OpenCorpus.files
    text: bytes
    document_lines: list[int]  # for each NUL, the line of the file on which that document starts


@dataclass(frozen=True)
class OpenCorpus:
    """A corpus that is being read. If `is_token_lists`, tabs alone part the blocks' tokens."""

    name: str
    files: list[str]  # grows with `blocks`, since an archive holds files of its own
    blocks: Iterator[TextBlock]
    is_token_lists: bool


def open_corpus(
    corpus: Corpus,
    spec: TextSpec,
    covariates: Covariates | None = None,
) -> OpenCorpus:
    """The corpus is passed over once, so it may be a generator. That pass fills `covariates`."""
    files: list[str] = []

    def of_records(name: str, records: Any) -> OpenCorpus:
        opened = [(name, open_records(name, records, spec, covariates))]
        return OpenCorpus(name, files, _text_blocks(opened, spec, files), False)

    if is_frame(corpus):
        return of_records(_FRAME, corpus)
    if isinstance(corpus, Mapping) and corpus and all(map(is_frame, corpus.values())):
        raise CountbridgeError(
            f"the corpus has several parts; choose one, as with corpus[{next(iter(corpus))!r:.40}]"
        )
    is_other = isinstance(corpus, Mapping) or {"read", "columns"}.intersection(dir(corpus))
    if is_other or not isinstance(corpus, os.PathLike | Iterable):
        raise CountbridgeError(
            "a corpus is a path, a list of paths, a DataFrame, a dataset, or an iterable of token "
            f"lists or of records, not a {type(corpus).__name__}"
        )
    items: Iterator[Any] = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    first = next(items, ())
    if isinstance(first, Mapping) or hasattr(first, "_asdict"):
        return of_records(_TOKEN_LISTS, chain([first], items))
    if not isinstance(first, str | os.PathLike):
        if covariates:
            raise CountbridgeError(f"{_TOKEN_LISTS}: has no columns; give a DataFrame or files")
        blocks = _token_list_blocks(chain([first], items))
        return OpenCorpus(_TOKEN_LISTS, [_TOKEN_LISTS], blocks, True)
    given = [first, *items]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise CountbridgeError(
            f"the corpus mixes paths with other things; give only paths. {_TEXTS}"
        )
    try:
        paths = corpus_files(given)
    except CountbridgeError as error:
        if hasattr(corpus, "dtype") or any(isinstance(each, str) and " " in each for each in given):
            raise CountbridgeError(f"{error}. {_TEXTS}") from None
        raise
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    blocks = _text_blocks(_opened(paths, spec, covariates), spec, files)
    return OpenCorpus(name, files, blocks, False)


def member_names(paths: Sequence[Path]) -> list[str]:
    """The names under which these files, and those within archives, will be read."""
    within = (members(path, EXPANSION_ALLOWANCE, lambda _: None) for path in paths)
    return [member.name for member in chain.from_iterable(within)]


def _opened(
    paths: list[Path], spec: TextSpec, covariates: Covariates | None
) -> Iterator[tuple[str, OpenFile]]:
    with progress("reading", sum(path.stat().st_size for path in paths) or None, "B") as advance:
        for member in chain.from_iterable(members(p, EXPANSION_ALLOWANCE, advance) for p in paths):
            yield member.name, open_file(member, spec, covariates)


def _text_blocks(
    opened: Iterable[tuple[str, OpenFile]], spec: TextSpec, files: list[str]
) -> Iterator[TextBlock]:
    for name, (documents, joins_lines) in opened:
        files.append(name)
        lines: list[int] = []  # of the documents that have been read, but are in no block yet
        for text in _whole_words(
            name, _marked(documents, lines), joins_lines and not spec.tokenized
        ):
            joined = with_lines_joined(text) if joins_lines else text
            starting = lines[: text.count("\0")] if lines else []
            del lines[: len(starting)]
            # JSON can hold half of a surrogate pair, which is no character.
            yield TextBlock(len(files) - 1, joined.encode(errors="replace"), starting)


def _marked(documents: Iterable[Document], lines: list[int]) -> Iterator[str]:
    """The documents' text, each after its mark. `lines` gains the line of each."""
    batch, size = [""], 0  # rows go on in batches, since each step costs time for each piece
    for line, text in documents:
        lines.append(line)
        if is_whole := isinstance(text, str):
            batch.append(text)
            size += len(text) + 1
        if size >= _BLOCK_CHARACTERS or not is_whole:
            yield f"{BREAK}\0 ".join(batch)
            batch, size = [""], 0
        if not is_whole:
            yield from chain([f"{BREAK}\0 "], text)
    yield f"{BREAK}\0 ".join(batch) + BREAK


def _whole_words(name: str, pieces: Iterable[str], rejoins_words: bool) -> Iterator[str]:
    """Cut anew where white space starts, so that neither a word nor a blank line is split."""
    whole = carried = ""
    for piece in _evened(pieces):
        if whole:
            yield whole
        text, end = carried + piece, None
        if rejoins_words:
            text = with_words_rejoined(text)
            if (tail := text[-120:].rstrip()).endswith(LINE_END_HYPHENS):
                end = len(text) - len(text[-120:]) + len(tail)  # its other half may follow
        space = max(text.rfind(each, 0, end) for each in " \n\t")
        whole = text[: space + 1].rstrip(ASCII_SPACES)
        gap, word = text[len(whole) : space + 1], text[space + 1 :]
        if len(word) > MAX_UNSPACED_CHARACTERS:
            raise CountbridgeError(
                f"{name}: has over {MAX_UNSPACED_CHARACTERS:,} characters with no white space, "
                f"from {word[:30]!r} on; put spaces between its words"
            )
        carried = " " + "\n" * min(gap.count("\n"), len(BREAK)) + word
    yield whole + carried


def _evened(pieces: Iterable[str]) -> Iterator[str]:
    """The same text in pieces that are neither tiny nor huge."""
    batch, size = [], 0
    for piece in pieces:
        batch.append(piece)
        if (size := size + len(piece)) >= _BLOCK_CHARACTERS:
            text, batch, size = "".join(batch), [], 0
            step = 3 * _BLOCK_CHARACTERS
            yield from (text[start : start + step] for start in range(0, len(text), step))
    yield "".join(batch)


def _token_list_blocks(sentences: Iterable[Any]) -> Iterator[TextBlock]:
    batch, numbers, size = [], [], 0
    with progress("reading", unit="line") as advance:
        for number, sentence in enumerate(sentences, 1):
            batch.append(b"\0")
            numbers.append(number)
            for piece in _token_list_pieces(number, sentence):
                batch.append(piece)
                if (size := size + len(piece)) >= _BLOCK_CHARACTERS:
                    yield TextBlock(0, b"".join(batch), numbers)
                    batch, numbers, size = [], [], 0
            advance(1)
    yield TextBlock(0, b"".join(batch), numbers)


def _token_list_pieces(number: int, sentence: Any) -> Iterator[bytes]:
    place = f"{_TOKEN_LISTS}, item {number}"
    if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
        raise CountbridgeError(
            f"{place}: is a {type(sentence).__name__}, not a list of tokens; split it into words"
        )
    if getattr(sentence, "dtype", None) == "O" and any(
        str(cell).count(" ") > 1 for cell in sentence
    ):
        raise CountbridgeError(f"{place}: is a row of a table; give a list of words for each text")
    remaining = iter(sentence)
    while tokens := list(islice(remaining, 1 << 15)):
        try:
            piece = "\t".join(tokens).encode()
        except (TypeError, UnicodeEncodeError):
            raise CountbridgeError(f"{place}: has a token that is not a valid string") from None
        if len(piece) - len(piece.translate(None, b"\t\n\r\0")) >= len(tokens):
            raise CountbridgeError(f"{place}: a token holds a tab, a line end or NUL; strip it")
        yield piece + b"\t"
    yield b"\n"
