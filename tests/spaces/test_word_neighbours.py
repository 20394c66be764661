import json

import numpy as np
import pytest
from scipy import sparse

import countbridge as cb

WORDS = ["new_york", "Paris", *(f"w{number}" for number in range(200))]
SPACE = cb.Space(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 8)))


@pytest.mark.parametrize("matrix_type", [np.asarray, sparse.csr_array])
def test_neighbours_match_gensim(matrix_type):
    neighbours = cb.Space(WORDS, matrix_type(SPACE.vectors)).neighbours("w3", top=7)
    words, cosines = zip(*SPACE.to_gensim().most_similar("w3", topn=7), strict=True)
    assert neighbours["word"].tolist() == list(words)
    np.testing.assert_allclose(neighbours["cosine"], cosines, atol=1e-5)
    assert SPACE.neighbours(SPACE["w3"], top=8)["word"].tolist() == ["w3", *words]


def test_invalid_query_raises_with_advice():
    for word, options, message in [
        ("paris", {}, "did you mean 'Paris'"),
        ([1, 2], {}, "8 finite numbers"),
        (np.zeros(8), {}, "all zeros"),
        ("w1", {"top": 0}, "top"),
        ("w1", {"among": ["absent"]}, "none of the words"),
    ]:
        with pytest.raises(cb.CountbridgeError, match=message):
            SPACE.neighbours(word, **options)


@pytest.mark.slow
def test_command_restricts_search_with_among(cli, tmp_path):
    cb.write_vectors(SPACE, tmp_path / "vectors.txt")
    (tmp_path / "among.txt").write_text("w5\nnew york\nabsent\nw9\n")
    arguments = "neighbours", "vectors.txt", "--word", "new york", "w1", "--among", "among.txt"
    neighbours = json.loads(cli(*arguments, "--json", cwd=tmp_path).stdout)
    assert {row["word"] for row in neighbours["new york"]} == {"w5", "w9"}
    assert {row["word"] for row in neighbours["w1"]} == {"w5", "w9", "new_york"}
    lines = cli(*arguments, "--top", 1, cwd=tmp_path).stdout.splitlines()
    assert [line.split("\t")[1] for line in lines[1:]] == [
        row[0]["word"] for row in neighbours.values()
    ]


def test_space_iterates_over_its_words():
    assert list(cb.Space(["dog", "cat"], [[1], [2]])) == ["dog", "cat"]
