"""An invented language whose words have known vectors."""

from dataclasses import dataclass
from itertools import product

import numpy as np

import countbridge as cb


@dataclass
class World:
    truth: cb.Space
    lines: list[list[str]]
    new_words: list[str]

    @property
    def known(self):
        words = [word for word in self.truth.words if word not in self.new_words]
        return cb.Space(words, [self.truth[word] for word in words])

    def cosines(self, space):
        pairs = [(space[word], self.truth[word]) for word in space.words]
        return np.array([a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs])


def make_world(stems=150, dimensions=12, lines=5000, seed=0):
    """Words with one stem have like vectors, and a line's words lie near one random point."""
    rng = np.random.default_rng(seed)
    letters = np.array(list("bcdfghjklmnpqrstvwxz"))
    roots = sorted({"".join(rng.choice(letters, 5)) for _ in range(stems)})
    words = [root + ending for root, ending in product(roots, ("a", "eo", "ui"))]
    meanings = np.repeat(rng.standard_normal((len(roots), dimensions)), 3, axis=0)
    meanings += 0.6 * rng.standard_normal(meanings.shape)
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
    topics = rng.standard_normal((lines, dimensions)) @ meanings.T * 1.8
    topics -= 0.7 * np.log(3 + rng.permutation(len(words)))
    drawn = np.argsort(-topics - rng.gumbel(size=topics.shape), axis=1)[:, :8]
    text = [[words[word] for word in rng.permutation(line)] for line in drawn]
    # Off centre and not of unit length, as real vectors are.
    return World(cb.Space(words, 5 * (meanings + 0.15)), text, words[::10])


def write_lines(path, lines):
    path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    return path
