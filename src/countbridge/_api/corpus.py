"""From a corpus in any accepted form to token ids, in one streamed pass."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.lexicon import Lexicon
from countbridge._counting.scanner import Scanner, Spans, space_class, tab_class, word_class
from countbridge._counting.segmentation import looks_unsegmented
from countbridge._errors import CountbridgeError, warn
from countbridge._specs import TextSpec
from countbridge._storage.array_files import ScratchArray
from countbridge._storage.atomic import StrPath
from countbridge._storage.corpus import MAX_TOKEN_BYTES, Block, Corpus, open_corpus
from countbridge._storage.tokens import write_tokens
from countbridge._threads import map_in_threads, thread_count
from countbridge._vocab import Tokens

_PLAIN_TEXT = TextSpec()
_MOST_THREADS = 4  # reading and looking up are serial, so more would only wait


@contextmanager
def tokenize_corpus(
    corpus: Corpus,
    text: TextSpec = _PLAIN_TEXT,
    threads: int | None = None,
    *,
    near: StrPath | None = None,
) -> Iterator[Tokens]:
    """Tokens in a temporary file, on the disk of `near` or else in TMPDIR.

    Token lists are taken as they are, whatever `text` says.
    """
    tokenizer = _Tokenizer(corpus, text, threads)
    with ScratchArray(np.int32, near) as scratch:
        for ids in tokenizer.ids():
            scratch.append(ids)
        yield Tokens(*tokenizer.types_and_counts(), scratch.mapped())


def store_tokens(
    corpus: Corpus, text: TextSpec, folder: StrPath, threads: int | None = None
) -> None:
    tokenizer = _Tokenizer(corpus, text, threads)
    write_tokens(folder, tokenizer.ids(), tokenizer.types_and_counts)


class _Tokenizer:
    def __init__(self, corpus: Corpus, text: TextSpec, threads: int | None) -> None:
        self._threads = min(thread_count(threads), _MOST_THREADS)
        self._corpus = open_corpus(corpus, text)
        normalize = not (self._corpus.is_token_lists or text.tokenized)
        as_given = tab_class if self._corpus.is_token_lists else space_class
        self._scanner = Scanner(word_class if normalize else as_given, lower_ascii=normalize)
        self._lexicon = Lexicon(normalize=normalize)

    def ids(self) -> Iterator[NDArray[np.int32]]:
        for spans in map_in_threads(self._scan, self._corpus.blocks, self._threads):
            yield self._lexicon.encode(spans)

    def types_and_counts(self) -> tuple[list[str], NDArray[np.int64]]:
        types, counts = self._lexicon.types(), self._lexicon.counts()
        del self._lexicon  # its tables are large, and counting needs the room
        if not types:
            raise CountbridgeError(f"{self._corpus.name}: is empty: it has no words; give text")
        if looks_unsegmented(types, counts):
            warn(
                f"{self._corpus.name}: seems to have no spaces between its words, so whole "
                "phrases become tokens; segment it first, as with jieba, MeCab or PyThaiNLP"
            )
        return types, counts

    def _scan(self, block: Block) -> Spans:
        spans = self._scanner(block.text)
        if spans.lengths.max(initial=0) > MAX_TOKEN_BYTES:
            start = int(spans.starts[spans.lengths.argmax()])
            opening = block.text[start : start + 30].decode(errors="ignore")
            raise CountbridgeError(
                f"{block.source}: the token that starts {opening!r} is over the limit of "
                f"{MAX_TOKEN_BYTES:,} bytes; remove it, or put spaces between its words"
            )
        return spans
