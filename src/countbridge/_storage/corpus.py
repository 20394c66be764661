"""Reads a corpus of any accepted form as bounded blocks of UTF-8 that split no token."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

from countbridge._errors import CountbridgeError
from countbridge._progress import progress
from countbridge._specs import TextFormat, TextSpec
from countbridge._storage import corpus_formats
from countbridge._storage.atomic import StrPath
from countbridge._storage.corpus_archives import Member, members
from countbridge._storage.corpus_decoding import DecodedText
from countbridge._storage.corpus_files import corpus_files
from countbridge._storage.corpus_formats import BREAK

Corpus = StrPath | Sequence[StrPath] | Iterable[Sequence[str]]

MAX_TOKEN_BYTES = 100_000
MAX_UNSPACED_CHARACTERS = 4_000_000
_BLOCK_CHARACTERS = 1 << 17
_SPACES = " \n\t\u3000\xa0"
_WRAP = re.compile(r"\n(?![^\S\n]*\n)")


@dataclass(frozen=True)
class Block:
    source: str
    text: bytes


@dataclass(frozen=True)
class OpenCorpus:
    """If `is_token_lists`, tabs alone part the tokens of the blocks."""

    name: str
    blocks: Iterator[Block]
    is_token_lists: bool


def open_corpus(corpus: Corpus, spec: TextSpec) -> OpenCorpus:
    """The corpus is passed over once, so it may be a generator."""
    if spec.format not in get_args(TextFormat):
        raise CountbridgeError(
            f"format must be one of {', '.join(get_args(TextFormat))}, not {spec.format!r}"
        )
    if spec.column < 1:
        raise CountbridgeError(f"column counts from 1, so it cannot be {spec.column}")
    if hasattr(corpus, "read") or not isinstance(corpus, os.PathLike | Iterable):
        raise CountbridgeError(
            f"a corpus is a path, a list of paths or an iterable of token lists, "
            f"not a {type(corpus).__name__}"
        )
    items: Iterator[Any] = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    first = next(items, ())
    if not isinstance(first, str | os.PathLike):
        return OpenCorpus("the corpus", _token_list_blocks(chain([first], items)), True)
    paths = [first, *items]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise CountbridgeError("the corpus mixes paths with other things; give only paths")
    files = corpus_files(paths)
    name = str(files[0]) if len(files) == 1 else f"{files[0]} and {len(files) - 1} more"
    return OpenCorpus(name, _file_blocks(files, spec), False)


def _file_blocks(files: list[Path], spec: TextSpec) -> Iterator[Block]:
    with progress("reading", sum(file.stat().st_size for file in files) or None, "B") as advance:
        for file in files:
            for member in members(file, advance):
                for text in _whole_words(member.name, _running_text(member, spec)):
                    lines = _WRAP.sub(" ", text) if spec.join_lines else text
                    # JSON can hold half of a surrogate pair, which is no character.
                    yield Block(member.name, lines.encode(errors="replace"))


def _running_text(member: Member, spec: TextSpec) -> Iterator[str]:
    text = DecodedText(member, spec.encoding)
    match corpus_formats.detect_format(member.name, text.preview(), spec):
        case "vertical":
            blocks = text.blocks(may_be_latin_1=True)
            return corpus_formats.vertical_text(member.name, blocks, spec.column)
        case "jsonl":
            return corpus_formats.jsonl_text(member.name, text.blocks(), spec.field)
        case "csv":
            return corpus_formats.csv_text(member.name, text.blocks(), spec.field)
        case _:
            return text.blocks()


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
    yield carried + BREAK


def _evened(pieces: Iterable[str]) -> Iterator[str]:
    """The same text in pieces that are neither tiny nor huge."""
    batch, size = [], 0
    for piece in pieces:
        for start in range(0, len(piece), 2 * _BLOCK_CHARACTERS):
            batch.append(piece[start : start + 2 * _BLOCK_CHARACTERS])
            if (size := size + len(batch[-1])) >= _BLOCK_CHARACTERS:
                yield "".join(batch)
                batch, size = [], 0
    yield "".join(batch)


def _token_list_blocks(sentences: Iterable[Any]) -> Iterator[Block]:
    batch, size = [], 0
    with progress("reading", unit="line") as advance:
        for number, sentence in enumerate(sentences, 1):
            for piece in _token_list_pieces(number, sentence):
                batch.append(piece)
                if (size := size + len(piece)) >= _BLOCK_CHARACTERS:
                    yield Block("the corpus", b"".join(batch))
                    batch, size = [], 0
            advance(1)
    yield Block("the corpus", b"".join(batch))


def _token_list_pieces(number: int, sentence: Any) -> Iterator[bytes]:
    place = f"the corpus, item {number}"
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
