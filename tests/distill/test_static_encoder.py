import json

import numpy as np
import pandas as pd
import pytest
from distill.topics import N_DIMS, WORDS, Teacher, make_texts
from hypothesis import given
from hypothesis import strategies as st
from model2vec import StaticModel
from sklearn.base import clone
from tokenizers import ByteLevelBPETokenizer, SentencePieceUnigramTokenizer

import countbridge as cb

# The long text changes topic after 512 tokens, where model2vec truncates by default.
QUERIES = [*make_texts(5, 1), f"{WORDS[0]} ☃ [UNK]", f"{WORDS[0]} " * 600 + f"{WORDS[-1]} " * 5000]
sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=30).map(" ".join)


@pytest.fixture
def folder(static, tmp_path):
    static.save(tmp_path / "encoder")
    return tmp_path / "encoder"


def test_encode_is_normalised_sum_of_token_vectors(static):
    total = sum(static.vectors[static.tokens.index(word)] for word in QUERIES[0].split())
    actual = static.encode(QUERIES)
    assert (actual.dtype, actual.shape) == (np.float32, (len(QUERIES), N_DIMS))
    np.testing.assert_allclose(actual[0], total / np.linalg.norm(total), atol=1e-6)
    assert static.encode([]).shape == (0, N_DIMS)


def test_text_without_known_tokens_is_reported(static):
    with pytest.warns(cb.CountbridgeWarning, match="index 1, '☃', has no known token"):
        assert static.encode([WORDS[0], "☃", "\ud800", None]).any(axis=1).tolist() == [1, 0, 0, 0]
    with pytest.raises(cb.CountbridgeError, match="'☃' has no known token"):
        static.explain(WORDS[0], "☃")


@given(sentences, sentences)
def test_contributions_sum_to_the_cosine(static, text, other):
    pairs, (a, b) = static.explain(text, other), static.encode([text, other])
    assert list(pairs) == ["token", "other_token", "contribution"]
    assert len(pairs) == len(set(text.split())) * len(set(other.split()))
    assert pairs["contribution"].sum() == pytest.approx(a @ b, abs=1e-5)
    assert pairs["contribution"].abs().is_monotonic_decreasing


def test_plots_match_their_tables(static):
    assert static.plot().axes[0].lines[0].get_ydata().tolist() == static.quality["cosine"].tolist()
    text, other = f"{WORDS[9]} {WORDS[1]}", " ".join(WORDS)
    axes = static.plot_explanation(text, other).axes[0]
    tokens, other_tokens = (
        [label.get_text() for label in ticks()]
        for ticks in (axes.get_yticklabels, axes.get_xticklabels)
    )
    table = static.explain(text, other).set_index(["token", "other_token"])["contribution"]
    assert (tokens, len(other_tokens)) == (text.split(), 25)
    assert axes.images[0].get_array()[1, 3] == table[tokens[1], other_tokens[3]]


def test_saved_encoder_round_trips(static, folder):
    loaded = cb.load(folder)
    assert np.array_equal(loaded.encode(QUERIES), static.encode(QUERIES))
    assert loaded.quality.equals(static.quality)


def test_model2vec_loads_identical_vectors(static, folder):
    model2vec_vectors = StaticModel.from_pretrained(folder).encode(QUERIES)
    np.testing.assert_allclose(model2vec_vectors, static.encode(QUERIES), atol=1e-4)


@pytest.mark.parametrize("kind", [ByteLevelBPETokenizer, SentencePieceUnigramTokenizer])
def test_model2vec_agrees_for_bpe_and_unigram(texts, tmp_path, kind):
    options = {"unk_token": "<unk>"} if kind is SentencePieceUnigramTokenizer else {}
    (trained := kind()).train_from_iterator(texts, 400, show_progress=False, **options)
    trained.enable_padding(length=20)
    trained.save(str(tmp_path / "tokenizer.json"))
    static = cb.distill(texts, Teacher(), tokenizer=tmp_path)
    static.save(tmp_path / "encoder")
    model2vec_vectors = StaticModel.from_pretrained(tmp_path / "encoder").encode(QUERIES)
    np.testing.assert_allclose(model2vec_vectors, static.encode(QUERIES), atol=1e-4)


def test_read_vectors_loads_whole_word_rows(static, folder):
    with pytest.warns(cb.CountbridgeWarning, match="whole words"):
        space = cb.read_vectors(folder)
    assert np.array_equal(space[WORDS[3]], static.vectors[static.tokens.index(WORDS[3])])


def test_text_vectorizer_matches_encode(static, folder):
    for source in static, folder:
        vectorizer = clone(cb.TextVectorizer(source))
        assert np.array_equal(vectorizer.fit_transform(QUERIES), static.encode(QUERIES))
        assert len(vectorizer.get_feature_names_out()) == N_DIMS


def test_saved_folder_is_flat_and_contains_no_text(texts, folder):
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    names = "config.json meta.json model.safetensors modules.json tokenizer.json"
    assert sorted(files) == names.split()
    assert not any(text.encode() in content for text in texts for content in files.values())


def test_damaged_folder_is_rejected(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-4])
    with pytest.raises(cb.CountbridgeError, match="is damaged"):
        cb.load(folder)


def test_cli_matches_python(texts, embeddings, static, tmp_path, command):
    table = pd.DataFrame({"body": texts, "vector": list(embeddings)})
    table.to_parquet(corpus := tmp_path / "a.parquet")
    options = "--corpus", corpus, "--field", "body", "--embeddings", "vector"
    status, out, _ = command("distill", *options, "--out", tmp_path / "encoder")
    assert status == 0
    assert f"{static.quality['r2'].iloc[-1]:.3f}" in out
    assert static.worst["text"][0] in out
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.parquet", "encoder"]
    heatmap = "--heatmap", tmp_path / "a.svg"
    out = command("explain", tmp_path / "encoder", "--texts", *texts[:2], "--json", *heatmap)[1]
    assert json.loads(out)["rows"] == static.explain(*texts[:2]).head(10).to_dict("records")
    assert f">{texts[0].split()[0]}<" in (tmp_path / "a.svg").read_text("utf-8")


def test_cli_does_not_overwrite_unrelated_files(tmp_path, command):
    (tmp_path / "thesis.txt").write_text("mine")
    status, _, error = command("distill", "--corpus", "a", "--embeddings", "b", "--out", tmp_path)
    assert (status, "thesis.txt" in error) == (1, True)
