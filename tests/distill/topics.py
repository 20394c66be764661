"""Texts about a few topics, and a teacher whose embeddings have a known answer."""

import zlib
from itertools import product

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

WORDS = ["".join(letters) for letters in product("bdkmpst", "aeiou", "lnr", "aoy")][::2]
WIDTH = 24


def make_texts(size, seed=0):
    rng = np.random.default_rng(seed)
    topics = np.array_split(WORDS, 6)
    return [" ".join(rng.choice(topics[at % 6], rng.integers(4, 12))) for at in range(size)]


def word_vector(word):
    rng = np.random.default_rng(zlib.crc32(word.encode()))
    return rng.standard_normal(WIDTH) * rng.uniform(0.5, 2)


class Teacher:
    """The sum of the words' vectors, which a static encoder can match exactly."""

    def __init__(self):
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        return np.array([sum(map(word_vector, text.lower().split())) for text in texts])


def word_tokenizer(*further):
    vocab = {word: at for at, word in enumerate(["[UNK]", *WORDS, *further])}
    tokenizer = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
