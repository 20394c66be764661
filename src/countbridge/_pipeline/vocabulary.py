"""The steps that cut the vocabulary, and put a corpus in place once it has proved usable."""

import os
import shutil
from pathlib import Path

from countbridge._counting.vocabulary import build_vocabulary
from countbridge._errors import CountbridgeError
from countbridge._storage.atomic import atomic_file, atomic_folder
from countbridge._storage.tokens import read_tokens
from countbridge._storage.vocab import write_vocab

_FEWEST_WORDS = 10


def cut_vocabulary(tokens: str, min_count: int, out: str) -> None:
    corpus = read_tokens(tokens)
    vocab = build_vocabulary(corpus, min_count)
    if len(corpus.ids) == 2 * corpus.counts.sum():
        raise CountbridgeError(
            "the corpus has no pairs, since each line has one word; set `text.join_lines`"
        )
    if len(vocab) < _FEWEST_WORDS:
        raise CountbridgeError(
            f"only {len(vocab)} words occur {min_count} times or more, and the study needs "
            f"{_FEWEST_WORDS}; lower `min_count` or add text"
        )
    write_vocab(out, vocab)
    print(f"{corpus.counts.sum():,} tokens, {len(vocab):,} words")


def accept_corpus(draft_tokens: str, draft_vocab: str, tokens: str, vocab: str) -> None:
    read_tokens(draft_tokens)  # through their links, damage to `tokens` is damage to these too
    with atomic_folder(tokens) as folder:
        for file in Path(draft_tokens).glob("[!.]*"):
            try:
                os.link(file, folder / file.name)  # takes no more disk
            except OSError:
                shutil.copyfile(file, folder / file.name)
    with atomic_file(vocab) as copy:
        shutil.copyfile(draft_vocab, copy)
