"""Reads a corpus of any accepted form as bounded blocks of UTF-8 that split no token."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import StrPath
from countbridge._io.compression import Member, members
from countbridge._io.progress import progress
from countbridge._text.files import corpus_files
from countbridge._text.formats import BREAK, documents_in
from countbridge._text.spec import TextSpec

Corpus = StrPath | Sequence[StrPath] | Iterable[Sequence[str]]

MAX_UNSPACED_CHARACTERS = 4_000_000
EXPANSION_ALLOWANCE = 256 * 10**6  # bytes that any file may unpack to
_BLOCK_CHARACTERS = 1 << 17
_SPACES = " \n\t\u3000\xa0"
_WRAP = re.compile(r"\n(?![^\S\n]*\n)")
_TOKEN_LISTS = "the corpus"


@dataclass(frozen=True)
class Block:
    """Text of one file. A NUL, which no text holds, marks the start of each document in it."""

    file: int  # a position in OpenCorpus.files
    text: bytes
    document_lines: list[int]  # for each NUL, the line of the file on which that document starts


@dataclass(frozen=True)
class OpenCorpus:
    """A corpus that is being read. If `is_token_lists`, tabs alone part the blocks' tokens."""

    name: str
    files: list[str]  # grows with `blocks`, since an archive holds files of its own
    blocks: Iterator[Block]
    is_token_lists: bool


def open_corpus(corpus: Corpus, spec: TextSpec) -> OpenCorpus:
    """The corpus is passed over once, so it may be a generator."""
    if hasattr(corpus, "read") or not isinstance(corpus, os.PathLike | Iterable):
        raise CountbridgeError(
            f"a corpus is a path, a list of paths or an iterable of token lists, "
            f"not a {type(corpus).__name__}"
        )
    items: Iterator[Any] = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    first = next(items, ())
    if not isinstance(first, str | os.PathLike):
        blocks = _token_list_blocks(chain([first], items))
        return OpenCorpus(_TOKEN_LISTS, [_TOKEN_LISTS], blocks, True)
    given = [first, *items]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise CountbridgeError("the corpus mixes paths with other things; give only paths")
    paths = corpus_files(given)
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    files: list[str] = []
    return OpenCorpus(name, files, _file_blocks(paths, spec, files), False)


def _file_blocks(paths: list[Path], spec: TextSpec, files: list[str]) -> Iterator[Block]:
    lines: deque[int] = deque()  # of the documents that have been read, but are in no block yet

    def marked(member: Member) -> Iterator[str]:
        for line, text in documents_in(member, spec):
            lines.append(line)
            yield "\0 "
            yield from text
            yield BREAK

    with progress("reading", sum(path.stat().st_size for path in paths) or None, "B") as advance:
        for path in paths:
            for member in members(path, EXPANSION_ALLOWANCE, advance):
                files.append(member.name)
                for text in _whole_words(member.name, marked(member)):
                    joined = _WRAP.sub(" ", text) if spec.join_lines else text
                    starting = [lines.popleft() for _ in range(text.count("\0") if lines else 0)]
                    # JSON can hold half of a surrogate pair, which is no character.
                    yield Block(len(files) - 1, joined.encode(errors="replace"), starting)


def _whole_words(name: str, pieces: Iterable[str]) -> Iterator[str]:
    """Cut anew where white space starts, so that neither a word nor a blank line is split."""
    carried = ""
    for piece in _evened(pieces):
        text = carried + piece
        space = max(map(text.rfind, _SPACES))
        whole = text[: space + 1].rstrip()
        gap, word = text[len(whole) : space + 1], text[space + 1 :]
        if len(word) > MAX_UNSPACED_CHARACTERS:
            raise CountbridgeError(
                f"{name}: has over {MAX_UNSPACED_CHARACTERS:,} characters with no white space, "
                f"from {word[:30]!r} on; put spaces between its words"
            )
        carried = " " + "\n" * min(gap.count("\n"), len(BREAK)) + word
        if whole:
            yield whole
    yield carried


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


def _token_list_blocks(sentences: Iterable[Any]) -> Iterator[Block]:
    batch, numbers, size = [], [], 0
    with progress("reading", unit="line") as advance:
        for number, sentence in enumerate(sentences, 1):
            batch.append(b"\0")
            numbers.append(number)
            for piece in _token_list_pieces(number, sentence):
                batch.append(piece)
                if (size := size + len(piece)) >= _BLOCK_CHARACTERS:
                    yield Block(0, b"".join(batch), numbers)
                    batch, numbers, size = [], [], 0
            advance(1)
    yield Block(0, b"".join(batch), numbers)


def _token_list_pieces(number: int, sentence: Any) -> Iterator[bytes]:
    place = f"{_TOKEN_LISTS}, item {number}"
    if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
        raise CountbridgeError(
            f"{place}: is a {type(sentence).__name__}, not a list of tokens; split it into words"
        )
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
