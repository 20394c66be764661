import numpy as np
import pytest
from scripts import run_script

import countbridge as cb
from countbridge._evaluation.catalogue import benchmark_words
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.targets import read_target_vectors
from countbridge._text.vocabulary import Vocabulary, write_vocab

WORDS = [f"w{rank}" for rank in range(600)]


def write_vector_file(path, words, vectors=None):
    vectors = np.random.default_rng(0).normal(size=(len(words), 3)) if vectors is None else vectors
    cb.write_vectors(space := cb.Space(words, vectors), path)
    return space


def test_rows_match_vocabulary_regardless_of_order_and_case(tmp_path):
    space = write_vector_file(tmp_path / "v.bin", ["W4", "other", *WORDS[:4:-1], "W5"])
    vectors = read_target_vectors(WORDS, tmp_path / "v.bin")
    assert not vectors[:4].any()
    assert np.array_equal(vectors[4:], [space[word] for word in ["W4", *WORDS[5:]]])


def test_split_and_coverage_use_only_shared_words(tmp_path):
    vocab, folder = tmp_path / "vocab.tsv", tmp_path / "NA"
    write_vocab(vocab, Vocabulary(WORDS, np.array([3] * 300 + [1] * 300)))
    write_vector_file(tmp_path / "v.txt", WORDS[:300])
    run_script("import_vectors", {"vocab": vocab}, folder, path=str(tmp_path / "v.txt"))
    inputs = {"vocab": vocab, "vectors": folder}
    sizes = {"validation": 9, "test": 12, "further": 30}
    run_script("split", inputs, tmp_path / "split.tsv", user_benchmarks=[], sizes=sizes, seed=0)
    split = read_table(tmp_path / "split.tsv")["split"]
    assert set(split[300:]) == {"absent"}
    assert split[:300].value_counts().to_dict() == {
        "train": 249,
        "further": 30,
        "test": 12,
        "validation": 9,
    }
    run_script("benchmark_sets", [], tmp_path / "sets", available=[])
    inputs = {"vocab": vocab, "vectors": [folder], "benchmarks": tmp_path / "sets"}
    out = {name: tmp_path / f"{name}.tsv" for name in ("coverage", "availability")}
    run_script("coverage_table", inputs, out, targets=["cbow", "NA"], dimensions=20, benchmarks=[])
    assert read_table(out["coverage"], ["target"]).to_numpy().tolist() == [
        ["cbow", "trained", 20, 600, 1, 1],
        ["NA", "file", 3, 300, 0.5, 0.75],
    ]


@pytest.mark.parametrize(
    ("words", "vectors", "message"),
    [
        (WORDS[:99], None, r"share only 99, and at least 100"),
        ([f"{word}_NOUN" for word in WORDS], None, "tags or prefixes"),
        (WORDS, np.ones((600, 2)), "all vectors are identical"),
        (
            sorted(filter(str.isalpha, benchmark_words()))[:200],
            None,
            "only 0 of them are outside the benchmarks",
        ),
    ],
)
def test_unusable_vector_file_raises_with_cause(tmp_path, words, vectors, message):
    write_vector_file(tmp_path / "v.txt", words, vectors)
    with pytest.raises(cb.CountbridgeError, match=message):
        read_target_vectors([*WORDS, *sorted(benchmark_words())], tmp_path / "v.txt")
