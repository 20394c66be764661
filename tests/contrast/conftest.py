import numpy as np
import pandas as pd
import pytest

import countbridge as cb


@pytest.fixture(scope="session")
def common(world):
    """The commonest words."""
    counts = pd.Series([word for line in world.lines for word in line]).value_counts()
    return list(counts.index[:60])


@pytest.fixture(scope="session")
def senses(world, common):
    """Two common words of opposite meanings."""
    return common[20], world.truth.neighbours(common[20], 59, among=common)["word"].iloc[-1]


@pytest.fixture(scope="session")
def speeches(world, senses):
    """Party D says `bank` for the first of the senses, and R for the second."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"speaker": rng.integers(40, size=1000)})
    frame["party"] = np.where(frame["speaker"] % 2, "R", "D")
    frame["year"] = rng.integers(1990, 2000, size=1000)
    texts = ("\n\n".join(map(" ".join, world.lines[at::1000])) for at in range(1000))
    frame["text"] = [
        text.replace(senses[party == "R"], "bank")
        for text, party in zip(texts, frame["party"], strict=True)
    ]
    return frame


@pytest.fixture(scope="session")
def ask(world, speeches):
    """`cb.contrast`, by default of `bank` by party, with the true vectors."""

    def contrast(corpus=speeches, **options):
        asked = {"by": "party", "words": ["bank"], "vectors": world.truth}
        return cb.contrast(corpus, **asked | options)

    return contrast


@pytest.fixture(scope="session")
def by_party(ask):
    return ask()


@pytest.fixture(scope="session")
def by_topic(world):
    """60 documents, each of lines about one topic, dealt at random to two sides."""
    rng = np.random.default_rng(0)
    topics = np.array([sum(world.truth[word] for word in line) for line in world.lines])
    documents = np.argmax((topics - topics.mean(axis=0)) @ rng.normal(size=(12, 60)), axis=1)
    frame = pd.DataFrame({"text": map(" ".join, world.lines), "document": documents})
    return frame.assign(side=rng.permutation(60)[documents] % 2).sort_values("document")
