"""From a corpus in any accepted form to token ids, in one streamed pass."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.arrays import ScratchArray
from countbridge._io.paths import StrPath
from countbridge._native.threads import map_in_threads, thread_count
from countbridge._text.blocks import Block, Corpus, OpenCorpus, open_corpus
from countbridge._text.characters import post_class, space_class, tab_class, word_class
from countbridge._text.lexicon import Lexicon
from countbridge._text.markup import without_markup
from countbridge._text.normalize import normalize_word
from countbridge._text.scanner import LINE_KEY, Scanner, Spans
from countbridge._text.segmentation import looks_unsegmented
from countbridge._text.spec import TextSpec, option
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens

MAX_TOKEN_BYTES = 100_000

_PLAIN_TEXT = TextSpec()
_MOST_THREADS = 4  # reading and looking up are serial, so more would only wait


def tokenize_corpus(
    corpus: Corpus,
    text: TextSpec = _PLAIN_TEXT,
    threads: int | None = None,
    *,
    near: StrPath | None = None,
) -> Tokens:
    """Tokens in temporary files that last as long as they do, on the disk of `near` or in TMPDIR.

    Token lists are taken as they are, whatever `text` says.
    """
    return tokenize_opened(open_corpus(corpus, text), text, threads, near)


def tokenize_opened(
    opened: OpenCorpus, text: TextSpec, threads: int | None, near: StrPath | None
) -> Tokens:
    """`tokenize_corpus`, for a corpus that is open."""
    workers = min(thread_count(threads), _MOST_THREADS)
    scanner = Scanner(tab_class) if opened.is_token_lists else scanner_for(text)
    lexicon = Lexicon(None if opened.is_token_lists or text.tokenized else normalize_word)

    def scan(block: Block) -> tuple[Block, Spans]:
        spans = scanner(block.text)
        _check_lengths(opened.files[block.file], block, spans)
        return block, spans

    with ScratchArray(np.int32, near) as ids, ScratchArray(DOCUMENT, near) as documents:
        for block, spans in map_in_threads(scan, opened.blocks, workers):
            encoded = lexicon.encode(spans)
            if block.document_lines:
                documents.append(_documents(block, spans, encoded, len(ids)))
            ids.append(encoded)
        types, counts = lexicon.types(), lexicon.counts()
        tokens = Tokens(types, counts, ids.mapped(), documents.mapped(), opened.files)
    if not types:
        raise CountbridgeError(f"{opened.name}: is empty: it has no words; give text")
    is_one_token_a_line = len(tokens.ids) == 2 * counts.sum()
    if is_one_token_a_line and (text_as_token := next((t for t in types if " " in t), None)):
        raise CountbridgeError(
            f"{opened.name}: each item is one token, such as {text_as_token[:40]!r}; "
            "split each text into a list of its words"
        )
    is_as_given = opened.is_token_lists or text.format == "text"
    if not is_as_given and looks_unsegmented(types, counts):
        raise CountbridgeError(
            f"{opened.name}: seems to have no spaces between its words; segment it first, as with "
            f"jieba, MeCab or PyThaiNLP, or take plain text as it is with {option('format text')}"
        )
    return tokens


def tokenize(text: str, *, social: bool = False) -> list[str]:
    """Cut a text into lower-case words without its markup, as every command does.

    Args:
        text: One text. For a column of a table, use `frame["text"].map(cb.tokenize)`.
        social: Keep hashtags, mentions and emoji as words.

    Example:
        >>> cb.tokenize("Don't re-read the U.S. news!")
        ["don't", 're-read', 'the', 'u', 's', 'news']
    """
    if not isinstance(text, str):
        raise CountbridgeError(
            f"tokenize takes one string, not the {type(text).__name__} {text!r:.40}"
        )
    spans = _word_scanner(social)(without_markup(text, is_marked_up=False).encode(errors="replace"))
    encoded = spans.text.tobytes()
    places = zip(spans.starts.tolist(), spans.lengths.tolist(), strict=True)
    return [normalize_word(encoded[at : at + size].decode()) for at, size in places if size]


def scanner_for(text: TextSpec) -> Scanner:
    """What finds the tokens of a text that is read so."""
    return Scanner(space_class) if text.tokenized else _word_scanner(text.social)


@cache
def _word_scanner(social: bool) -> Scanner:
    return Scanner(post_class if social else word_class, lower_ascii=True)


def _documents(block: Block, spans: Spans, ids: NDArray[np.int32], offset: int) -> NDArray[np.void]:
    """Each document that a block opens starts at the first word after its mark."""
    marks = np.flatnonzero(spans.text == 0)
    words_before = np.searchsorted(spans.starts[spans.keys != LINE_KEY], marks)
    found = np.empty(len(marks), DOCUMENT)
    found["start"] = offset + np.append(np.flatnonzero(ids != LINE_END), len(ids))[words_before]
    found["file"], found["line"] = block.file, block.document_lines
    return found


def _check_lengths(name: str, block: Block, spans: Spans) -> None:
    if spans.lengths.max(initial=0) > MAX_TOKEN_BYTES:
        start = int(spans.starts[spans.lengths.argmax()])
        opening = block.text[start : start + 30].decode(errors="ignore")
        raise CountbridgeError(
            f"{name}: the token that starts {opening!r} is over the limit of "
            f"{MAX_TOKEN_BYTES:,} bytes; remove it, or put spaces between its words"
        )
