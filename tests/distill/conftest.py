import pytest
from distill.topics import Teacher, make_texts

import countbridge as cb


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTBRIDGE_HOME", str(tmp_path / "home"))
    return tmp_path / "home/data/embeddings"


@pytest.fixture(scope="session")
def texts():
    return make_texts(600)


@pytest.fixture(scope="session")
def embeddings(texts):
    return Teacher().encode(texts).astype("float32")


@pytest.fixture(scope="session")
def static(texts, embeddings):
    return cb.distill(texts, embeddings=embeddings)
