"""The tokeniser of a static encoder: find or train one, and count a text's tokens with it."""

import json
import os
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._io.compression import reporting_damage
from countbridge._io.paths import user_path
from countbridge._io.progress import track
from countbridge._native.matrices import row_offsets
from countbridge._native.threads import spans
from countbridge._spaces.model_files import build_tokenizer

MIN_COUNT = 5
_MAX_WORDS = 30_000
_MAX_PIECE_LENGTH = 4
_PRUNING_ROUNDS = 3
_BATCH = 4096
_UNKNOWN = "[UNK]"


class Subwords:
    """A tokeniser of the `tokenizers` library, from the content of its tokenizer.json."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description | {"padding": None, "truncation": None}
        self._tokenizer = build_tokenizer(self.description)
        ids = self._tokenizer.get_vocab()
        self.tokens = [""] * (max(ids.values()) + 1)
        for token, at in ids.items():
            self.tokens[at] = token
        # model2vec skips the unknown token, and sentence-transformers does not. A zero vector
        # makes both agree.
        model, added = description["model"], description["added_tokens"]
        special = [each["id"] for each in added if each["special"]]
        unknown = model.get("unk_id", ids.get(model.get("unk_token")))
        self.ignored = special + ([] if unknown is None else [unknown])

    def ids(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """Yield the token ids of each text."""
        # tokenizers 1.0 has only the second, which then skips the offsets too.
        encode = getattr(self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch)
        for rows in spans(len(texts), _BATCH):
            yield from (each.ids for each in encode(texts[rows], add_special_tokens=False))

    def count(self, texts: Sequence[str], max_tokens: int | None = None) -> sparse.csr_array:
        """Return a row of token counts for each text, or for its first `max_tokens` tokens."""
        blocks = []
        for rows in track(spans(max(len(texts), 1), _BATCH), "tokenising", unit="batch"):
            ids = [each[:max_tokens] for each in self.ids(texts[rows])]
            offsets = row_offsets(np.fromiter(map(len, ids), np.int64, len(ids)))
            columns = np.fromiter(chain.from_iterable(ids), np.int32, offsets[-1])
            ones = np.isin(columns, self.ignored, invert=True).astype(np.float32)
            blocks.append(sparse.csr_array((ones, columns, offsets), (len(ids), len(self.tokens))))
            blocks[-1].sum_duplicates()
            blocks[-1].eliminate_zeros()
        return sparse.vstack(blocks, format="csr")

    def spellings(self) -> list[str]:
        """Return each token as plain text, without the marks of word pieces. Some are empty."""
        ids = range(len(self.tokens))
        decoded = ("" if at in self.ignored else self._tokenizer.decode([at]) for at in ids)
        return [text.replace("▁", " ").strip().removeprefix("##") for text in decoded]


def given_subwords(tokenizer: Any) -> Subwords:
    """Open a model's folder, a tokenizer.json, or a tokeniser of `tokenizers` or transformers."""
    if not isinstance(tokenizer, str | os.PathLike):
        if found := subwords_of(tokenizer):
            return found
        raise CountbridgeError(
            "a tokeniser is a model's folder, its tokenizer.json, or a tokeniser of the library "
            f"tokenizers or transformers, not a {type(tokenizer).__name__}"
        )
    file = user_path(tokenizer)
    file = file / "tokenizer.json" if file.is_dir() else file
    if not file.is_file():
        raise CountbridgeError(f"{file}: no such file; give a folder that holds a tokenizer.json")
    with reporting_damage(str(file)):
        return Subwords(json.loads(file.read_bytes()))


def subwords_of(tokenizer: Any) -> Subwords | None:
    """Copy a tokeniser of `tokenizers` or transformers. Anything else gives None."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    return Subwords(json.loads(backend.to_str())) if hasattr(backend, "to_str") else None


def train_subwords(texts: Iterable[str]) -> Subwords:
    """Train a WordPiece tokeniser, top-down: take all common pieces, and prune the unused ones.

    A word needs `MIN_COUNT` occurrences, and a piece must be part of as many other words. The
    library's own trainer promises neither, and is gone from its version 1.0.
    """
    counts = _word_counts(texts)
    common = {word for word, count in counts.most_common(_MAX_WORDS) if count >= MIN_COUNT}
    rare = [word for word in counts if word not in common]
    characters: Counter[str] = Counter()
    for word, count in counts.items():
        characters.update(dict.fromkeys(word, count))
    letters = (each for each, count in characters.items() if count >= MIN_COUNT)
    kept = common | _with_continuations(chain(string.printable.strip().lower(), letters))
    pieces = Counter(chain.from_iterable(map(_pieces, rare)))
    for _ in track(range(_PRUNING_ROUNDS), "choosing word pieces", unit="round"):
        usable = {piece for piece, words in pieces.items() if words >= MIN_COUNT}
        subwords = _wordpiece(kept | usable.difference(rare))
        pieces = Counter(subwords.tokens[at] for ids in subwords.ids(rare) for at in set(ids))
    return subwords


def _word_counts(texts: Iterable[str]) -> Counter[str]:
    """Count words as the tokeniser will see them, by letting it spell them out."""
    chunks = Counter(
        chain.from_iterable(map(str.split, track(texts, "counting words", unit="text")))
    )
    characters = set(unicodedata.normalize("NFKC", " ".join(chunks)))
    speller = _wordpiece(_with_continuations("".join(map(str.lower, characters))))
    counts: Counter[str] = Counter()
    for ids, count in zip(speller.ids(list(chunks)), chunks.values(), strict=True):
        for word in " ".join(map(speller.tokens.__getitem__, ids)).replace(" ##", "").split():
            counts[word] += count
    del counts[_UNKNOWN]
    return counts


def _with_continuations(characters: Iterable[str]) -> set[str]:
    return {mark + character for character in characters for mark in ("", "##")}


def _pieces(word: str) -> set[str]:
    return {
        "##" * bool(start) + word[start:stop]
        for start in range(len(word))
        for stop in range(start + 2, min(start + _MAX_PIECE_LENGTH, len(word)) + 1)
    }


def _wordpiece(tokens: set[str]) -> Subwords:
    """Build a tokeniser like BERT's uncased one, which keeps accents."""
    ordered = [_UNKNOWN, *sorted(tokens - {_UNKNOWN})]  # not by frequency, which is private
    bert = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": False}
    normalizers = [{"type": "NFKC"}, {"type": "BertNormalizer", "lowercase": True, **bert}]
    return Subwords(
        {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": False},
            "model": {
                "type": "WordPiece",
                "vocab": {token: at for at, token in enumerate(ordered)},
                "unk_token": _UNKNOWN,
                "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 200,
            },
        }
    )
