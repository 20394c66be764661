"""A synthetic language in which the true vector of every word is known."""

from dataclasses import dataclass
from itertools import product

import numpy as np

import countbridge as cb


@dataclass
class World:
    """The true vectors, a corpus, and the words that are treated as out of vocabulary."""

    truth: cb.Space
    lines: list[list[str]]
    oov_words: list[str]

    @property
    def known(self):
        """The true vectors without the OOV words."""
        words = [word for word in self.truth.words if word not in self.oov_words]
        return cb.Space(words, [self.truth[word] for word in words])

    def cosines(self, space):
        """Return the cosine of each vector in `space` with its word's true vector."""
        pairs = [(space[word], self.truth[word]) for word in space.words]
        return np.array([a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs])


def make_world(stems=150, dimensions=12, lines=5000, seed=0):
    """Generate a language in which both spelling and context predict a word's vector.

    Words with the same stem have similar vectors, and each line samples its words near a random
    topic vector.
    """
    rng = np.random.default_rng(seed)
    letters = np.array(list("bcdfghjklmnpqrstvwxz"))
    stem_list = sorted({"".join(rng.choice(letters, 5)) for _ in range(stems)})
    words = [stem + ending for stem, ending in product(stem_list, ("a", "eo", "ui"))]
    meanings = np.repeat(rng.standard_normal((len(stem_list), dimensions)), 3, axis=0)
    meanings += 0.6 * rng.standard_normal(meanings.shape)
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
    topics = rng.standard_normal((lines, dimensions)) @ meanings.T * 1.8
    topics -= 0.7 * np.log(3 + rng.permutation(len(words)))
    sampled = np.argsort(-topics - rng.gumbel(size=topics.shape), axis=1)[:, :8]
    text = [[words[word] for word in rng.permutation(line)] for line in sampled]
    # Like real vectors, these are neither centred nor normalised.
    return World(cb.Space(words, 5 * (meanings + 0.15)), text, words[::10])


def write_lines(path, lines):
    path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    return path
