"""Tests of the default corpus and WordNet, with the real nltk_data."""

import pytest

from countbridge._io.checksums import file_sha256
from countbridge._io.tsv import read_table

pytestmark = [pytest.mark.workflow, pytest.mark.slow]


def test_default_corpus_has_expected_checksum(nltk_project, tmp_path):
    """The manual's figures were measured on exactly this corpus."""
    project = nltk_project.copy(tmp_path / "project", results=False)
    project.run("results/nltk/corpus.txt")
    corpus = project.folder / "results/nltk/corpus.txt"
    assert "\nThe Fulton County Grand Jury said Friday an" in corpus.read_text()  # Brown, untagged
    assert file_sha256(corpus) == "cd8cfa82656fe2c9c89e41256e1c11c8d4e0fc320fa033ffdfd380686e625743"


def test_wordnet_table_has_senses_and_most_frequent_pos(nltk_project, tmp_path):
    project = nltk_project.copy(tmp_path / "project", results=False)
    words = ["dog", "run", "was", "good", "quickly", "Mice", "the", "null", '"', "$x$"]
    project.corpus.write_text(" ".join(words) + "\n")
    project.configure(min_count=1, wordnet=True)
    project.run("results/lee_e/wordnet.tsv")
    table = read_table(project.results / "wordnet.tsv").set_index("word")
    assert list(table.columns) == ["pos", "senses"]
    assert table["pos"].to_dict() == {
        "dog": "noun",
        "run": "verb",
        "was": "verb",
        "good": "adjective",
        "quickly": "adverb",
        "Mice": "noun",
        "null": "adjective",
    }
    assert table.loc[["dog", "run"], "senses"].tolist() == [7 + 1, 16 + 41]
