"""Load or train the subword tokeniser of a static encoder, and count tokens with it."""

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
from countbridge._io.compression import wrap_read_errors
from countbridge._io.paths import user_path
from countbridge._io.progress import track
from countbridge._native.matrices import row_offsets
from countbridge._native.threads import batch_slices
from countbridge._options import option
from countbridge._spaces.model_files import build_tokenizer

MIN_COUNT = 5  # keeps rare words, which may be private, out of a trained tokeniser's vocabulary
_MAX_WORDS = 30_000
_MAX_PIECE_LENGTH = 4
_PRUNING_ROUNDS = 3
_BATCH_SIZE = 4096
_UNKNOWN_TOKEN = "[UNK]"


class SubwordTokenizer:
    """A wrapper around a `tokenizers` tokeniser, built from the contents of a tokenizer.json."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config | {"padding": None, "truncation": None}
        self._tokenizer = build_tokenizer(self.config)
        vocab = self._tokenizer.get_vocab()
        self.tokens = [""] * (max(vocab.values()) + 1)
        for token, token_id in vocab.items():
            self.tokens[token_id] = token
        # Special tokens and the unknown token are never counted, so their fitted vectors are zero.
        # A saved encoder then gives the same result in model2vec, which skips the unknown token,
        # as in sentence-transformers, which does not.
        model, added_tokens = config["model"], config["added_tokens"]
        special_ids = [entry["id"] for entry in added_tokens if entry["special"]]
        unknown_id = model.get("unk_id", vocab.get(model.get("unk_token")))
        self.ignored_ids = special_ids + ([] if unknown_id is None else [unknown_id])

    def token_ids(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """Yield the token ids of each text."""
        # `encode_batch_fast` saves time by skipping the character offsets, which are not needed.
        # Version 1.0 of `tokenizers` lacks that method, but its `encode_batch` skips them too.
        encode = getattr(self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch)
        for rows in batch_slices(len(texts), _BATCH_SIZE):
            yield from (encoding.ids for encoding in encode(texts[rows], add_special_tokens=False))

    def count(self, texts: Sequence[str], max_tokens: int | None = None) -> sparse.csr_array:
        """Return the (n_texts, n_tokens) count matrix, truncating each text to `max_tokens`."""
        blocks = []
        for rows in track(
            batch_slices(max(len(texts), 1), _BATCH_SIZE), "tokenising", unit="batch"
        ):
            ids = [text_ids[:max_tokens] for text_ids in self.token_ids(texts[rows])]
            offsets = row_offsets(np.fromiter(map(len, ids), np.int64, len(ids)))
            columns = np.fromiter(chain.from_iterable(ids), np.int32, offsets[-1])
            values = np.isin(columns, self.ignored_ids, invert=True).astype(np.float32)
            blocks.append(
                sparse.csr_array((values, columns, offsets), (len(ids), len(self.tokens)))
            )
            blocks[-1].sum_duplicates()
            blocks[-1].eliminate_zeros()
        return sparse.vstack(blocks, format="csr")

    def token_texts(self) -> list[str]:
        """Return each token's text without subword markers. The text is empty for `ignored_ids`."""
        ids = range(len(self.tokens))
        decoded = (
            "" if token_id in self.ignored_ids else self._tokenizer.decode([token_id])
            for token_id in ids
        )
        return [text.replace("▁", " ").strip().removeprefix("##") for text in decoded]


def load_tokenizer(tokenizer: Any) -> SubwordTokenizer:
    """Load a tokeniser from a model folder, a tokenizer.json, or a Hugging Face object."""
    if not isinstance(tokenizer, str | os.PathLike):
        if tokenizer_copy := copy_tokenizer(tokenizer):
            return tokenizer_copy
        raise CountbridgeError(
            f"{option('tokenizer')} must be a model folder, a tokenizer.json, or a tokeniser from "
            f"the tokenizers or transformers library, not {type(tokenizer).__name__}"
        )
    file = user_path(tokenizer)
    file = file / "tokenizer.json" if file.is_dir() else file
    if not file.is_file():
        raise CountbridgeError(f"{file}: no such file; use a folder that contains a tokenizer.json")
    with wrap_read_errors(str(file)):
        return SubwordTokenizer(json.loads(file.read_bytes()))


def copy_tokenizer(tokenizer: Any) -> SubwordTokenizer | None:
    """Copy a `tokenizers` or `transformers` tokeniser. Return None for any other object."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    return SubwordTokenizer(json.loads(backend.to_str())) if hasattr(backend, "to_str") else None


def train_wordpiece(texts: Iterable[str]) -> SubwordTokenizer:
    """Train a WordPiece tokeniser top-down: start from all frequent pieces and prune unused ones.

    The vocabulary is saved with the encoder, so it must not reveal rare words of the corpus:

    - A whole word becomes a token only if it occurs at least `MIN_COUNT` times.
    - The remaining words are split into pieces. A piece of several characters becomes a token only
      if it occurs in at least `MIN_COUNT` of those words.

    The trainer in the `tokenizers` library guarantees neither, and version 1.0 removed it.
    """
    word_counts = _count_words(texts)
    frequent_words = {
        word for word, count in word_counts.most_common(_MAX_WORDS) if count >= MIN_COUNT
    }
    rare_words = [word for word in word_counts if word not in frequent_words]
    character_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        character_counts.update(dict.fromkeys(word, count))
    alphabet = (character for character, count in character_counts.items() if count >= MIN_COUNT)
    base_vocab = frequent_words | _character_tokens(
        chain(string.printable.strip().lower(), alphabet)
    )
    piece_counts = Counter(chain.from_iterable(map(_candidate_pieces, rare_words)))
    for _ in track(range(_PRUNING_ROUNDS), "choosing word pieces", unit="round"):
        frequent_pieces = {piece for piece, n_words in piece_counts.items() if n_words >= MIN_COUNT}
        tokenizer = _build_wordpiece(base_vocab | frequent_pieces.difference(rare_words))
        piece_counts = Counter(
            tokenizer.tokens[token_id]
            for ids in tokenizer.token_ids(rare_words)
            for token_id in set(ids)
        )
    return tokenizer


def _count_words(texts: Iterable[str]) -> Counter[str]:
    """Count words, normalised and split exactly as the trained tokeniser will do it.

    Each distinct whitespace-separated *chunk* goes through a WordPiece tokeniser whose tokens are
    single characters. Rejoining those characters gives the chunk's words.
    """
    chunk_counts = Counter(
        chain.from_iterable(map(str.split, track(texts, "counting words", unit="text")))
    )
    characters = set(unicodedata.normalize("NFKC", " ".join(chunk_counts)))
    tokenizer = _build_wordpiece(_character_tokens("".join(map(str.lower, characters))))
    counts: Counter[str] = Counter()
    ids_by_chunk = tokenizer.token_ids(list(chunk_counts))
    for ids, count in zip(ids_by_chunk, chunk_counts.values(), strict=True):
        for word in " ".join(map(tokenizer.tokens.__getitem__, ids)).replace(" ##", "").split():
            counts[word] += count
    del counts[_UNKNOWN_TOKEN]
    return counts


def _character_tokens(characters: Iterable[str]) -> set[str]:
    """Return each character as both a word-initial token and a `##` continuation token."""
    return {prefix + character for character in characters for prefix in ("", "##")}


def _candidate_pieces(word: str) -> set[str]:
    """Return WordPiece tokens for a word's substrings of 2 to `_MAX_PIECE_LENGTH` characters."""
    return {
        "##" * bool(start) + word[start:stop]
        for start in range(len(word))
        for stop in range(start + 2, min(start + _MAX_PIECE_LENGTH, len(word)) + 1)
    }


def _build_wordpiece(tokens: set[str]) -> SubwordTokenizer:
    """Build a tokeniser like uncased BERT's, except that it keeps accents."""
    # Sort alphabetically, because an order by frequency would leak information about the corpus.
    vocab = [_UNKNOWN_TOKEN, *sorted(tokens - {_UNKNOWN_TOKEN})]
    bert_options = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": False}
    normalizers = [{"type": "NFKC"}, {"type": "BertNormalizer", "lowercase": True, **bert_options}]
    return SubwordTokenizer(
        {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": False},
            "model": {
                "type": "WordPiece",
                "vocab": {token: token_id for token_id, token in enumerate(vocab)},
                "unk_token": _UNKNOWN_TOKEN,
                "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 200,
            },
        }
    )
