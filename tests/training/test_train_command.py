import sys

import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy import sparse

import countbridge as cb
from countbridge._cli.main import main
from countbridge._io.checkpoints import Checkpoint
from countbridge._spaces.vector_files import read_vectors
from countbridge._text.vocabulary import read_vocab
from countbridge._training.spec import default_glove_backend


@pytest.fixture
def train(tmp_path, topic_lines, capsys):
    """Returns the exit status and standard error."""
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("".join(" ".join(line) + "\n" for line in topic_lines))

    def run(options, out=tmp_path / "vectors.txt", corpus=corpus):
        files = ["--corpus", str(corpus), "--out", str(out)]
        status = main(["train", *files, "--dim", "8", "--model", *options.split()])
        printed = capsys.readouterr()
        assert not printed.out
        return status, printed.err

    return run


@pytest.mark.parametrize(
    ("options", "backend"),
    [
        ("sgns --backend gensim --epochs 30", "gensim"),
        ("cbow --backend gensim --sub none --epochs 10", "gensim"),
        ("sgns --epochs 30", "native"),
        ("cbow --sub none --del none --epochs 10", "native"),
        ("glove --epochs 200", "native"),
        ("svd", "native"),
    ],
)
def test_each_model_learns_the_topics(train, tmp_path, topic_accuracy, options, backend):
    status, message = train(options)
    assert status == 0
    assert f"{backend} backend" in message
    vectors = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    assert vectors.vectors.shape == (41, 8)
    assert topic_accuracy(vectors.index_to_key, vectors.vectors) > 0.9


COMMON = "--window 2,--sub clean,--sub-threshold 0.02,--nrm row,--nrm col,--seed 1"
WORD2VEC = f"{COMMON},--dyn none,--del none,--neg 2,--cds 1,--wc w+c,--epochs 2"


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("sgns --backend gensim", WORD2VEC),
        ("sgns", WORD2VEC),
        ("cbow", WORD2VEC),
        ("glove", f"{COMMON},--dyn none,--del none,--wc w,--epochs 2"),
        ("svd", f"{COMMON},--dyn with,--del with,--neg 2,--cds 1,--wc w+c,--eig 0"),
    ],
)
def test_no_option_is_ignored_and_reruns_are_identical(train, tmp_path, model, changes):
    def trained(change):
        assert train(f"{model} --sub dirty --sub-threshold 0.01 {change}")[0] == 0
        return (tmp_path / "vectors.txt").read_bytes()

    results = [trained(change) for change in ["", *changes.split(",")]]
    assert len(set(results)) == len(results)
    assert trained("") == results[0]


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("sgns", {}),
        (
            "svd --window 2 --del with --eig 0",
            {"model": "svd", "window": 2, "del_": "with", "eig": 0},
        ),
        ("glove --epochs 2 --tokenized", {"model": "glove", "epochs": 2, "tokenized": True}),
    ],
)
def test_python_gives_the_commands_vectors(train, tmp_path, flags, keywords):
    assert train(flags)[0] == 0
    written = read_vectors(tmp_path / "vectors.txt")
    space = cb.train(tmp_path / "corpus.txt", dimensions=8, **keywords)
    assert space.words == written.words
    assert np.array_equal(space.vectors, written.vectors)


@pytest.mark.parametrize(
    "keywords", [{"model": "bert"}, {"dimensions": 0}, {"cds": 2}, {"epochs": 1.5}, {"seed": 2**32}]
)
def test_python_checks_each_option_before_it_reads(keywords):
    with pytest.raises(cb.CountbridgeError, match=f"{next(iter(keywords))} must be"):
        cb.train("absent.txt", **keywords)


def test_count_in_python_gives_the_commands_matrix(train, tmp_path, command):
    command("count", "--corpus", tmp_path / "corpus.txt", "--window", 3, "--out", tmp_path / "out")
    space = cb.count(tmp_path / "corpus.txt", window=3)
    assert space.words == read_vocab(tmp_path / "out/vocab.tsv").words
    assert not (space.vectors != sparse.load_npz(tmp_path / "out/counts.npz")).nnz
    with pytest.raises(cb.CountbridgeError, match="has no pairs"):
        cb.count([["a"], ["b"]], min_count=1)


def test_only_racing_threads_are_warned_of(train):
    assert "reruns will differ" in train("sgns --backend gensim --threads 2")[1]
    assert "warning" not in train("glove --threads 2")[1] + train("sgns --backend gensim")[1]
    assert "warning" not in train("sgns --threads 2")[1]


def test_native_word2vec_needs_no_gensim(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert train("sgns")[0] == 0
    assert "--backend gensim needs" in train("sgns --backend gensim")[1]


def test_a_stopped_training_resumes_on_the_same_text_alone(train, tmp_path, monkeypatch):
    def trained(options=""):
        status, message = train(f"sgns {options}")
        assert status == 0
        assert {path.name for path in tmp_path.iterdir()} == {"corpus.txt", "vectors.txt"}
        return (tmp_path / "vectors.txt").read_bytes(), "resuming" in message

    def stopped(options=""):
        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "offer", lambda *given: (offer(*given), sys.exit()))
            with pytest.raises(SystemExit):
                train(f"sgns {options}")

    whole, offer = trained()[0], Checkpoint.offer
    monkeypatch.setattr("countbridge._io.checkpoints._MIN_SECONDS", 0)
    stopped("--threads 2")
    assert trained("--threads 1") == (whole, True)
    stopped("--seed 1")
    assert trained() == (whole, False)
    stopped()
    lines = (tmp_path / "corpus.txt").read_text().splitlines(keepends=True)
    (tmp_path / "corpus.txt").write_text("".join(lines[::-1]))
    assert not trained()[1]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("svd --epochs 3", "--epochs does not apply to svd: it is computed directly"),
        ("sgns --eig 0", "only svd has singular values"),
        ("sgns --backend glove-python", "cannot train sgns; use gensim or native"),
        ("glove --backend gensim", "use glove-python or native"),
        ("svd --backend native", "one implementation"),
        ("glove --neg 5", "draws no negatives"),
        ("glove --cds 1", "no context distribution"),
        ("glove --backend glove-python --wc w+c", "one tied set"),
        ("glove --glove-python python3", "needs --model glove and --backend"),
        ("glove --backend glove-python --glove-python no-such-python", "no such program"),
        ("cbow --backend gensim --sub clean", "closes every gap"),
        ("sgns --backend gensim --del none", "add --sub"),
        ("svd --sub-threshold 0.1", "needs --sub"),
        ("svd --dim 50", "50 dimensions for 41 words"),
        ("glove --min-count 100000", "100"),
    ],
)
def test_refusals_give_the_reason_in_one_line(train, tmp_path, options, reason):
    status, message = train(options)
    assert status == 1
    assert reason in message
    assert message.count("\n") == 1
    assert not (tmp_path / "vectors.txt").exists()


@pytest.mark.parametrize("model", ["sgns --backend gensim", "cbow", "glove", "svd"])
def test_a_corpus_without_pairs_is_refused(train, tmp_path, model):
    (tmp_path / "words.txt").write_text("a\nb\n")
    status, message = train(f"{model} --min-count 1 --dim 1", corpus=tmp_path / "words.txt")
    assert status == 1
    assert "share a window" in message


@pytest.mark.parametrize("model", ["glove", "svd", "sgns"])
def test_a_word_without_contexts_is_reported_and_gets_no_zero_vector(train, tmp_path, model):
    with (tmp_path / "corpus.txt").open("a") as corpus:
        corpus.write("alone\n" * 9)
    assert "1 of 42 words have no context" in train(model)[1]
    assert "alone" not in read_vectors(tmp_path / "vectors.txt")


def test_a_bad_destination_is_refused_before_the_corpus_is_read(train, tmp_path):
    assert "is a folder" in train("sgns", out=tmp_path, corpus=tmp_path / "missing.txt")[1]


@pytest.mark.workflow
@pytest.mark.slow
@pytest.mark.skipif(default_glove_backend() == "native", reason="glove-python has no wheel here")
def test_glove_python_is_reproducible(train, tmp_path, first_study):
    python = first_study.environment("glove") / "bin" / "python"
    runs = []
    for _ in range(2):
        assert (
            "glove-python backend"
            in train(f"glove --backend glove-python --glove-python {python}")[1]
        )
        runs.append(read_vectors(tmp_path / "vectors.txt").vectors)
    assert runs[0].shape == (41, 8)
    assert np.array_equal(*runs)
