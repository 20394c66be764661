"""Synthetic texts about a few topics, and a teacher that a static encoder can match exactly."""

import zlib
from itertools import product

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

WORDS = ["".join(letters) for letters in product("bdkmpst", "aeiou", "lnr", "aoy")][::2]
N_DIMS = 24


def make_texts(n_texts, seed=0):
    rng = np.random.default_rng(seed)
    topics = np.array_split(WORDS, 6)
    return [" ".join(rng.choice(topics[i % 6], rng.integers(4, 12))) for i in range(n_texts)]


def word_vector(word):
    rng = np.random.default_rng(zlib.crc32(word.encode()))
    return rng.standard_normal(N_DIMS) * rng.uniform(0.5, 2)


class Teacher:
    """An encoder that sums word vectors, and records its inputs in `seen`."""

    def __init__(self):
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        return np.array([sum(map(word_vector, text.lower().split())) for text in texts])


def word_tokenizer(*extra_words):
    vocab = {word: i for i, word in enumerate(["[UNK]", *WORDS, *extra_words])}
    tokenizer = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


def normalize(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
