"""Tests of `countbridge train` and `cb.train`."""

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
    """Return a function that runs the command and returns its exit status and standard error."""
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
def test_each_model_learns_topics(train, tmp_path, topic_accuracy, options, backend):
    status, message = train(options)
    assert status == 0
    assert f"{backend} backend" in message
    vectors = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    assert vectors.vectors.shape == (41, 8)
    assert topic_accuracy(vectors.index_to_key, vectors.vectors) > 0.9


COMMON_CHANGES = "--window 2,--sub clean,--sub-threshold 0.02,--nrm row,--nrm col,--seed 1"
WORD2VEC_CHANGES = f"{COMMON_CHANGES},--dyn none,--del none,--neg 2,--cds 1,--wc w+c,--epochs 2"


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("sgns --backend gensim", WORD2VEC_CHANGES),
        ("sgns", WORD2VEC_CHANGES),
        ("cbow", WORD2VEC_CHANGES),
        ("glove", f"{COMMON_CHANGES},--dyn none,--del none,--wc w,--epochs 2"),
        ("svd", f"{COMMON_CHANGES},--dyn with,--del with,--neg 2,--cds 1,--wc w+c,--eig 0"),
    ],
)
def test_every_option_changes_result_and_reruns_match(train, tmp_path, model, changes):
    def train_and_read(change):
        assert train(f"{model} --sub dirty --sub-threshold 0.01 {change}")[0] == 0
        return (tmp_path / "vectors.txt").read_bytes()

    results = [train_and_read(change) for change in ["", *changes.split(",")]]
    assert len(set(results)) == len(results)
    assert train_and_read("") == results[0]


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
def test_python_train_matches_command(train, tmp_path, flags, keywords):
    assert train(flags)[0] == 0
    written = read_vectors(tmp_path / "vectors.txt")
    space = cb.train(tmp_path / "corpus.txt", dimensions=8, **keywords)
    assert space.words == written.words
    assert np.array_equal(space.vectors, written.vectors)


@pytest.mark.parametrize(
    "keywords", [{"model": "bert"}, {"dimensions": 0}, {"cds": 2}, {"epochs": 1.5}, {"seed": 2**32}]
)
def test_python_validates_options_before_reading_corpus(keywords):
    with pytest.raises(cb.CountbridgeError, match=f"`{next(iter(keywords))}` must be"):
        cb.train("absent.txt", **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"eig": 0}, "`eig` does not apply to sgns"),
        ({"backend": "gensim", "del_": "none"}, "`del_='none'` is incompatible.*set `sub`"),
    ],
)
def test_python_errors_name_keywords_instead_of_flags(keywords, message):
    with pytest.raises(cb.CountbridgeError, match=message) as raised:
        cb.train("absent.txt", **keywords)
    assert "--" not in str(raised.value)


def test_python_count_matches_command(train, tmp_path, command):
    command("count", "--corpus", tmp_path / "corpus.txt", "--window", 3, "--out", tmp_path / "out")
    space = cb.count(tmp_path / "corpus.txt", window=3)
    assert space.words == read_vocab(tmp_path / "out/vocab.tsv").words
    assert not (space.vectors != sparse.load_npz(tmp_path / "out/counts.npz")).nnz


def test_python_count_without_pairs_raises():
    with pytest.raises(cb.CountbridgeError, match="has no pairs"):
        cb.count([["a"], ["b"]], min_count=1)


def test_only_nondeterministic_threading_warns(train):
    assert "reruns will differ" in train("sgns --backend gensim --threads 2")[1]
    assert "warning" not in train("glove --threads 2")[1] + train("sgns --backend gensim")[1]
    assert "warning" not in train("sgns --threads 2")[1]


def test_native_word2vec_works_without_gensim(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert train("sgns")[0] == 0
    assert "--backend gensim needs" in train("sgns --backend gensim")[1]


def test_training_resumes_only_with_same_corpus_and_settings(train, tmp_path, monkeypatch):
    def train_and_read(options=""):
        status, message = train(f"sgns {options}")
        assert status == 0
        assert {path.name for path in tmp_path.iterdir()} == {"corpus.txt", "vectors.txt"}
        return (tmp_path / "vectors.txt").read_bytes(), "resuming" in message

    def train_and_interrupt(options=""):
        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "save_if_due", lambda *args: (save_if_due(*args), sys.exit()))
            with pytest.raises(SystemExit):
                train(f"sgns {options}")

    uninterrupted, save_if_due = train_and_read()[0], Checkpoint.save_if_due
    monkeypatch.setattr("countbridge._io.checkpoints._MIN_SECONDS", 0)
    train_and_interrupt("--threads 2")
    assert train_and_read("--threads 1") == (uninterrupted, True)
    train_and_interrupt("--seed 1")
    assert train_and_read() == (uninterrupted, False)
    train_and_interrupt()
    lines = (tmp_path / "corpus.txt").read_text().splitlines(keepends=True)
    (tmp_path / "corpus.txt").write_text("".join(lines[::-1]))
    assert not train_and_read()[1]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("svd --epochs 3", "--epochs does not apply to svd: it is computed directly"),
        ("sgns --eig 0", "only svd has singular values"),
        ("sgns --backend glove-python", "cannot train sgns; use gensim or native"),
        ("glove --backend gensim", "use glove-python or native"),
        ("svd --backend native", "only one implementation"),
        ("glove --neg 5", "uses no negative sampling"),
        ("glove --cds 1", "no context distribution"),
        ("glove --backend glove-python --wc w+c", "ties word and context vectors"),
        ("glove --glove-python python3", "requires --model glove and --backend"),
        ("glove --backend glove-python --glove-python no-such-python", "no such program"),
        ("cbow --backend gensim --sub clean", "always removes rare and subsampled"),
        ("sgns --backend gensim --del none", "set --sub"),
        ("svd --sub-threshold 0.1", "requires --sub"),
        ("svd --dim 50", "50 dimensions for 41 words"),
        ("glove --min-count 100000", "100"),
    ],
)
def test_invalid_options_give_one_line_error(train, tmp_path, options, reason):
    status, message = train(options)
    assert status == 1
    assert reason in message
    assert message.count("\n") == 1
    assert not (tmp_path / "vectors.txt").exists()


@pytest.mark.parametrize("model", ["sgns --backend gensim", "cbow", "glove", "svd"])
def test_corpus_without_pairs_is_rejected(train, tmp_path, model):
    (tmp_path / "words.txt").write_text("a\nb\n")
    status, message = train(f"{model} --min-count 1 --dim 1", corpus=tmp_path / "words.txt")
    assert status == 1
    assert "share a window" in message


@pytest.mark.parametrize("model", ["glove", "svd", "sgns"])
def test_word_without_contexts_is_dropped_with_warning(train, tmp_path, model):
    with (tmp_path / "corpus.txt").open("a") as corpus:
        corpus.write("alone\n" * 9)
    assert "1 of 42 words have no context" in train(model)[1]
    assert "alone" not in read_vectors(tmp_path / "vectors.txt")


def test_output_path_is_checked_before_reading_corpus(train, tmp_path):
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
