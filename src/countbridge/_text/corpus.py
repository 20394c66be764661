"""Stream a corpus from files, tables or token lists, as UTF-8 blocks of whole tokens."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.compression import iter_members
from countbridge._io.frames import is_frame
from countbridge._io.paths import StrPath
from countbridge._io.progress import progress
from countbridge._text.characters import ASCII_SPACES
from countbridge._text.covariates import Covariates
from countbridge._text.files import corpus_files
from countbridge._text.formats import Document, DocumentStream, open_file, open_records
from countbridge._text.spec import TextSpec
from countbridge._text.wrapping import (
    LINE_END_HYPHENS,
    PARAGRAPH_BREAK,
    join_wrapped_lines,
    rejoin_hyphenated_words,
)

Corpus = StrPath | Sequence[StrPath] | Iterable[Sequence[str] | Mapping[str, Any]]  # or a DataFrame

MAX_UNSPACED_CHARACTERS = 4_000_000
# A file may always decompress to this many bytes, however high its compression ratio.
EXPANSION_ALLOWANCE = 256 * 10**6
_BLOCK_CHARACTERS = 1 << 17
_ITERABLE_NAME, _FRAME_NAME = "the corpus", "the DataFrame"
_RAW_TEXT_ADVICE = (
    "Strings are treated as paths, so pass texts as pd.DataFrame({'text': texts}) with "
    "field='text', or as lists of words from cb.tokenize"
)


@dataclass(frozen=True)
class TextBlock:
    """A block of text from one file. A NUL byte marks the start of each document in it."""

    file: int  # index into OpenCorpus.files
    text: bytes
    document_start_lines: list[int]  # the file's line number for each document that starts here


@dataclass(frozen=True)
class OpenCorpus:
    """A corpus that is being streamed."""

    name: str
    files: list[str]  # grows as `blocks` is consumed, because archives are listed lazily
    blocks: Iterator[TextBlock]
    is_token_lists: bool  # if true, the tokens in each block are separated by tabs only


def check_corpus_type(corpus: Any) -> None:
    """Raise an error if `corpus` is not of a supported type, without iterating over it."""
    if is_frame(corpus):
        return
    if isinstance(corpus, Mapping) and corpus and all(map(is_frame, corpus.values())):
        raise CountbridgeError(
            f"the corpus has several splits; choose one, such as corpus[{next(iter(corpus))!r:.40}]"
        )
    # Mappings, file objects, other kinds of table and word vectors are iterable, but not corpora.
    is_unsupported = isinstance(corpus, Mapping) or {"read", "columns", "vectors"} & {*dir(corpus)}
    if is_unsupported or not isinstance(corpus, os.PathLike | Iterable):
        raise CountbridgeError(
            "the corpus must be a path, a list of paths, a DataFrame, a dataset, or an iterable of "
            f"token lists or records, not a {type(corpus).__name__}"
        )


def open_corpus(
    corpus: Corpus,
    spec: TextSpec,
    covariates: Covariates | None = None,
) -> OpenCorpus:
    """Open a corpus for streaming.

    The corpus is read only once, so it may be a generator. `covariates` is filled in as the blocks
    are consumed.
    """
    check_corpus_type(corpus)
    files: list[str] = []

    def from_records(name: str, records: Any) -> OpenCorpus:
        open_files = [(name, open_records(name, records, spec, covariates))]
        return OpenCorpus(name, files, _text_blocks(open_files, spec, files), False)

    if is_frame(corpus):
        return from_records(_FRAME_NAME, corpus)
    items: Iterator[Any] = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    first_item = next(items, ())
    if isinstance(first_item, Mapping) or hasattr(first_item, "_asdict"):
        return from_records(_ITERABLE_NAME, chain([first_item], items))
    if not isinstance(first_item, str | os.PathLike):
        if covariates:
            raise CountbridgeError(f"{_ITERABLE_NAME} has no columns; pass a DataFrame or files")
        blocks = _token_list_blocks(chain([first_item], items))
        return OpenCorpus(_ITERABLE_NAME, [_ITERABLE_NAME], blocks, True)
    patterns = [first_item, *items]
    if not all(isinstance(path, str | os.PathLike) for path in patterns):
        raise CountbridgeError(
            f"the corpus mixes paths with other values; pass only paths. {_RAW_TEXT_ADVICE}"
        )
    try:
        paths = corpus_files(patterns)
    except CountbridgeError as error:
        if hasattr(corpus, "dtype") or any(
            isinstance(path, str) and " " in path for path in patterns
        ):
            raise CountbridgeError(f"{error}. {_RAW_TEXT_ADVICE}") from None
        raise
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    blocks = _text_blocks(_open_files(paths, spec, covariates), spec, files)
    return OpenCorpus(name, files, blocks, False)


def member_names(paths: Sequence[Path]) -> list[str]:
    """Return the names of these files, with each archive replaced by the files inside it."""
    members = (iter_members(path, EXPANSION_ALLOWANCE, lambda _: None) for path in paths)
    return [member.name for member in chain.from_iterable(members)]


def _open_files(
    paths: list[Path], spec: TextSpec, covariates: Covariates | None
) -> Iterator[tuple[str, DocumentStream]]:
    with progress("reading", sum(path.stat().st_size for path in paths) or None, "B") as advance:
        members = (iter_members(path, EXPANSION_ALLOWANCE, advance) for path in paths)
        for member in chain.from_iterable(members):
            yield member.name, open_file(member, spec, covariates)


def _text_blocks(
    open_files: Iterable[tuple[str, DocumentStream]], spec: TextSpec, files: list[str]
) -> Iterator[TextBlock]:
    """Yield the blocks of each open file, and append the file's name to `files`."""
    for name, (documents, needs_line_joining) in open_files:
        files.append(name)
        # The first line number of each document that is not yet in a block.
        pending_start_lines: list[int] = []
        pieces = _mark_document_starts(documents, pending_start_lines)
        for text in _split_at_whitespace(name, pieces, needs_line_joining and not spec.tokenized):
            block_text = join_wrapped_lines(text) if needs_line_joining else text
            start_lines = pending_start_lines[: text.count("\0")] if pending_start_lines else []
            del pending_start_lines[: len(start_lines)]
            # JSON may contain lone surrogates, which cannot be encoded.
            yield TextBlock(len(files) - 1, block_text.encode(errors="replace"), start_lines)


def _mark_document_starts(documents: Iterable[Document], start_lines: list[int]) -> Iterator[str]:
    """Yield the text with a NUL before each document.

    Each document's first line number is appended to `start_lines`.
    """
    # Join short documents into batches, because each yielded string has a fixed cost downstream.
    batch, size = [""], 0
    for line_number, text in documents:
        start_lines.append(line_number)
        if is_string := isinstance(text, str):
            batch.append(text)
            size += len(text) + 1
        if size >= _BLOCK_CHARACTERS or not is_string:
            yield f"{PARAGRAPH_BREAK}\0 ".join(batch)
            batch, size = [""], 0
        if not is_string:
            yield from chain([f"{PARAGRAPH_BREAK}\0 "], text)
    yield f"{PARAGRAPH_BREAK}\0 ".join(batch) + PARAGRAPH_BREAK


def _split_at_whitespace(name: str, pieces: Iterable[str], rejoins_words: bool) -> Iterator[str]:
    """Regroup pieces of text into blocks, without cutting through a word or a blank line.

    Each cut is made at the start of a run of whitespace. With `rejoins_words`, words that are
    hyphenated across a line break are also rejoined.
    """
    block = remainder = ""
    for piece in _rechunk(pieces):
        if block:
            yield block
        text, search_end = remainder + piece, None
        if rejoins_words:
            text = rejoin_hyphenated_words(text)
            if (tail := text[-120:].rstrip()).endswith(LINE_END_HYPHENS):
                # The last word may continue in the next piece, so cut before it.
                search_end = len(text) - len(text[-120:]) + len(tail)
        last_space = max(text.rfind(char, 0, search_end) for char in " \n\t")
        block = text[: last_space + 1].rstrip(ASCII_SPACES)
        gap, word = text[len(block) : last_space + 1], text[last_space + 1 :]
        if len(word) > MAX_UNSPACED_CHARACTERS:
            raise CountbridgeError(
                f"{name}: has over {MAX_UNSPACED_CHARACTERS:,} characters with no whitespace, "
                f"starting at {word[:30]!r}; put spaces between its words"
            )
        remainder = " " + "\n" * min(gap.count("\n"), len(PARAGRAPH_BREAK)) + word
    yield block + remainder


def _rechunk(pieces: Iterable[str]) -> Iterator[str]:
    """Merge small pieces of text and split large ones, so that all are near the block size."""
    batch, size = [], 0
    for piece in pieces:
        batch.append(piece)
        if (size := size + len(piece)) >= _BLOCK_CHARACTERS:
            text, batch, size = "".join(batch), [], 0
            step = 3 * _BLOCK_CHARACTERS
            yield from (text[start : start + step] for start in range(0, len(text), step))
    yield "".join(batch)


def _token_list_blocks(token_lists: Iterable[Any]) -> Iterator[TextBlock]:
    """Yield blocks in which each token list is one document, on one line."""
    batch, line_numbers, size = [], [], 0
    with progress("reading", unit="line") as advance:
        for line_number, token_list in enumerate(token_lists, 1):
            batch.append(b"\0")
            line_numbers.append(line_number)
            for piece in _token_list_pieces(line_number, token_list):
                batch.append(piece)
                if (size := size + len(piece)) >= _BLOCK_CHARACTERS:
                    yield TextBlock(0, b"".join(batch), line_numbers)
                    batch, line_numbers, size = [], [], 0
            advance(1)
    yield TextBlock(0, b"".join(batch), line_numbers)


def _token_list_pieces(line_number: int, token_list: Any) -> Iterator[bytes]:
    """Validate one token list, and yield it in pieces as tab-separated UTF-8."""
    location = f"{_ITERABLE_NAME}, item {line_number}"
    if isinstance(token_list, str | bytes | Mapping) or not isinstance(token_list, Iterable):
        raise CountbridgeError(
            f"{location}: is a {type(token_list).__name__}, not a list of tokens; "
            "split it into words"
        )
    if getattr(token_list, "dtype", None) == "O" and any(
        str(cell).count(" ") > 1 for cell in token_list
    ):
        raise CountbridgeError(
            f"{location}: is a row of a table; pass a list of words for each text"
        )
    remaining_tokens = iter(token_list)
    while tokens := list(islice(remaining_tokens, 1 << 15)):
        try:
            piece = "\t".join(tokens).encode()
        except (TypeError, UnicodeEncodeError):
            raise CountbridgeError(f"{location}: has a token that is not a valid string") from None
        n_separators = len(piece) - len(piece.translate(None, b"\t\n\r\0"))
        if n_separators > len(tokens) - 1:  # more than the join inserted
            raise CountbridgeError(f"{location}: a token contains a tab, newline or NUL; remove it")
        yield piece + b"\t"
    yield b"\n"
