import numpy as np
import pandas as pd
import pytest

import countbridge as cb


@pytest.fixture(scope="session")
def frequent_words(world):
    """Return the 60 most frequent words."""
    counts = pd.Series([word for line in world.lines for word in line]).value_counts()
    return list(counts.index[:60])


@pytest.fixture(scope="session")
def senses(world, frequent_words):
    """Return two frequent words with opposite meanings."""
    return frequent_words[20], world.truth.neighbours(frequent_words[20], 59, among=frequent_words)[
        "word"
    ].iloc[-1]


@pytest.fixture(scope="session")
def speeches(world, senses):
    """Return speeches in which party D says `bank` for the first sense, and R for the second."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"speaker": rng.integers(40, size=1000)})
    frame["party"] = np.where(frame["speaker"] % 2, "R", "D")
    frame["year"] = rng.integers(1990, 2000, size=1000)
    texts = ("\n\n".join(map(" ".join, world.lines[i::1000])) for i in range(1000))
    frame["text"] = [
        text.replace(senses[party == "R"], "bank")
        for text, party in zip(texts, frame["party"], strict=True)
    ]
    return frame


@pytest.fixture(scope="session")
def run_contrast(world, speeches):
    """Wrap `cb.contrast`, so that it defaults to `bank` by party, with the true vectors."""

    def contrast(corpus=speeches, **options):
        defaults = {"by": "party", "words": ["bank"], "vectors": world.truth}
        return cb.contrast(corpus, **defaults | options)

    return contrast


@pytest.fixture(scope="session")
def party_contrast(run_contrast):
    return run_contrast()


@pytest.fixture(scope="session")
def topic_lines(world):
    """Return the lines of 60 single-topic documents, which are split at random into two sides."""
    rng = np.random.default_rng(0)
    topics = np.array([sum(world.truth[word] for word in line) for line in world.lines])
    documents = np.argmax((topics - topics.mean(axis=0)) @ rng.normal(size=(12, 60)), axis=1)
    frame = pd.DataFrame({"text": map(" ".join, world.lines), "document": documents})
    return frame.assign(side=rng.permutation(60)[documents] % 2).sort_values("document")
