import numpy as np
import pytest


@pytest.fixture(scope="session")
def topic_lines():
    """Return lines that each favour one of four topics, with one frequent and some rare words."""
    rng = np.random.default_rng(0)

    def word(topic):
        uniform = rng.random()
        if uniform < 0.3:
            return "the" if uniform < 0.2 else f"rare{rng.integers(10**6)}"
        if uniform > 0.85:  # mix topics, because GloVe learns nothing from pairs that never occur
            topic = rng.choice(list("abcd"))
        return f"{topic}{rng.integers(10)}"

    return [[word(topic) for _ in range(rng.integers(1, 16))] for topic in "abcd" * 150]


@pytest.fixture(scope="session")
def topic_accuracy():
    """Return a scorer: the fraction of topic words whose nearest neighbour has the same topic."""

    def accuracy(words, vectors):
        rows = [row for row, word in enumerate(words) if len(word) == 2]
        unit = vectors[rows] / np.linalg.norm(vectors[rows], axis=1, keepdims=True)
        nearest = (unit @ unit.T - 2 * np.eye(len(rows))).argmax(axis=1)
        topics = np.array([words[row][0] for row in rows])
        return np.mean(topics == topics[nearest])

    return accuracy
