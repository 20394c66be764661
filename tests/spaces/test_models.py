"""Tests of reading word vectors from fastText, transformers and model2vec models."""

import gzip
import json
import pickle
import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from gensim.test.utils import datapath
from huggingface_hub import snapshot_download
from model2vec import StaticModel
from safetensors.numpy import load_file, save_file
from tokenizers import BertWordPieceTokenizer, Tokenizer

import countbridge as cb

pytestmark = pytest.mark.filterwarnings("ignore:.*whole words")

TOKENS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "a",
    "cat",
    "##s",
    "café",
    "[unused0]",
    "Sat",
]
EMBEDDINGS = np.random.default_rng(0).integers(-9, 9, (len(TOKENS), 4)).astype(np.float32)


@pytest.fixture
def model_folder(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(TOKENS), "utf-8")
    tensors = {
        "bert.embeddings.position_embeddings.weight": np.ones((20, 4), np.float32),
        "bert.embeddings.word_embeddings.weight": EMBEDDINGS.astype(ml_dtypes.bfloat16),
    }
    for shard, name in enumerate(tensors):
        save_file({name: tensors[name]}, tmp_path / f"model-{shard}.safetensors")
    return tmp_path


@pytest.mark.parametrize("model", ["lee_fasttext", "crime-and-punishment"])
def test_fasttext_model_matches_its_vec_file(model, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(Path(datapath(f"{model}.bin")).read_bytes()))
    expected = cb.read_vectors(datapath(f"{model}.vec"))
    for file in datapath(f"{model}.bin"), tmp_path / "a.gz":
        space = cb.read_vectors(file)
        assert space.words == expected.words
        assert np.allclose(space.vectors, expected.vectors, atol=1e-4)


@pytest.mark.parametrize("size", [10, 100, 1001, 100_000])
def test_truncated_fasttext_model_raises(size, tmp_path):
    (tmp_path / "a.bin").write_bytes(Path(datapath("lee_fasttext_new.bin")).read_bytes()[:size])
    with pytest.raises(cb.CountbridgeError, match=r"a\.bin: is truncated"):
        cb.read_vectors(tmp_path / "a.bin")


def test_fasttext_classifier_raises():
    with pytest.raises(cb.CountbridgeError, match="is a fastText classifier"):
        cb.read_vectors(datapath("pang_lee_polarity_fasttext.bin"))


def test_fasttext_model_as_corpus_raises():
    with pytest.raises(cb.CountbridgeError, match="contains word vectors"):
        cb.count(datapath("lee_fasttext_new.bin"))


def test_whole_words_are_kept_and_counted(model_folder, command):
    space = cb.read_vectors(model_folder)
    assert space.words == ["a", "cat", "café", "Sat"]
    assert np.array_equal(space.vectors, EMBEDDINGS[[5, 6, 8, 10]])
    with pytest.warns(cb.CountbridgeWarning, match="kept the 4 tokens .* dropped 7 word pieces"):
        cb.read_vectors(model_folder)
    assert command("neighbours", model_folder, "--word", "cat")[0] == 0


def test_model2vec_vectors_match_its_encoder(model_folder, tmp_path):
    tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(model_folder / "vocab.txt")).to_str())
    weights, mapping = np.linspace(1, 2, len(TOKENS)), np.arange(len(TOKENS)) % 3
    model = StaticModel(
        EMBEDDINGS[:3], tokenizer, weights=weights, token_mapping=mapping, normalize=False
    )
    model.save_pretrained(tmp_path / "static")
    space = cb.read_vectors(tmp_path / "static")
    assert space.words == ["a", "cat"]  # this tokeniser strips accents and capitals
    assert np.allclose(space.vectors, model.encode(space.words))


def test_sentence_transformers_static_model_is_read(model_folder, tmp_path):
    (inner := tmp_path / "model/0_StaticEmbedding").mkdir(parents=True)
    BertWordPieceTokenizer(str(model_folder / "vocab.txt")).save(str(inner / "tokenizer.json"))
    for name in "embedding.weight", "backbone.embeddings.weight":
        save_file({name: EMBEDDINGS}, inner / "model.safetensors")
        assert np.array_equal(cb.read_vectors(inner.parent).vectors, EMBEDDINGS[[5, 6]])


def test_tensor_matching_tokenizer_size_is_chosen(model_folder):
    save_file({"a.wte.weight": np.ones((999, 4), np.float32)}, model_folder / "model-0.safetensors")
    assert np.array_equal(cb.read_vectors(model_folder).vectors, EMBEDDINGS[[5, 6, 8, 10]])


def test_byte_level_bpe_vocabulary_is_read(model_folder):
    (model_folder / "vocab.txt").unlink()
    tokens = [*"actĠ", "at", "cat", "Ġcat", "Ġa"]
    (model_folder / "vocab.json").write_text(
        json.dumps({token: i for i, token in enumerate(tokens)})
    )
    (model_folder / "merges.txt").write_text("#version: 0.2\na t\nc at\nĠ cat\nĠ a\n", "utf-8")
    space = cb.read_vectors(model_folder)
    assert (space.words, space.vectors.tolist()) == (["cat", "a"], EMBEDDINGS[6:8].tolist())


def tensor_writer(**tensors):
    """Return a function that overwrites a shard with these tensors. In names, `__` means a dot."""
    named = {name.replace("__", "."): tensor for name, tensor in tensors.items()}
    return lambda model_folder: save_file(named, model_folder / "model-1.safetensors")


def truncate(file):
    file.write_bytes(file.read_bytes()[:-9])


def replace_with_pickle(model_folder):
    for file in model_folder.glob("*.safetensors"):
        file.unlink()
    (model_folder / "pytorch_model.bin").write_bytes(pickle.dumps(EMBEDDINGS))


CORRUPTIONS = {
    "model-1.safetensors: is truncated": lambda model_folder: truncate(
        model_folder / "model-1.safetensors"
    ),
    "model-0.safetensors: is truncated": lambda model_folder: (
        model_folder / "model-0.safetensors"
    ).write_text("<html>Not found"),
    "tokenizer.json: is truncated": lambda model_folder: (
        model_folder / "tokenizer.json"
    ).write_text('{"m'),
    "has no input embeddings": lambda model_folder: (model_folder / "model-1.safetensors").unlink(),
    "has no tokenizer.json": lambda model_folder: (model_folder / "vocab.txt").unlink(),
    "wte.weight are quantised": tensor_writer(
        wte__weight=EMBEDDINGS.astype(np.uint32), wte__scales=EMBEDDINGS
    ),
    "shared.weight are quantised": tensor_writer(shared__weight=EMBEDDINGS.astype(np.int8)),
    "both match the tokeniser but differ": tensor_writer(
        shared__weight=EMBEDDINGS, wte__weight=-EMBEDDINGS
    ),
    "embeddings have 999 rows": tensor_writer(wte__weight=np.ones((999, 4), np.float32)),
    "never unpickled": replace_with_pickle,
    "take both from the same model": lambda model_folder: (model_folder / "vocab.txt").write_text(
        "\n".join([*TOKENS, "more"]), "utf-8"
    ),
}


@pytest.mark.parametrize("message", CORRUPTIONS)
def test_corrupt_model_folder_raises(model_folder, message):
    CORRUPTIONS[message](model_folder)
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.read_vectors(model_folder)


def test_missing_extra_error_shows_install_command(model_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(cb.CountbridgeError, match=r"pip install 'countbridge\[models\]'"):
        cb.read_vectors(model_folder)


# Model name -> (embedding tensor, prefix that marks the start of a word).
REAL_MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": ("embeddings.word_embeddings.weight", ""),
    "distilbert/distilgpt2": ("transformer.wte.weight", "Ġ"),
    "google-t5/t5-small": ("shared.weight", "▁"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_MODELS)
def test_real_wordpiece_bpe_and_sentencepiece_models_are_read(name, tmp_path):
    files = ["model.safetensors", "tokenizer.json"]
    model_folder = Path(snapshot_download(name, allow_patterns=files, local_dir=tmp_path))
    space, (tensor, prefix) = cb.read_vectors(model_folder), REAL_MODELS[name]
    ids = Tokenizer.from_file(str(model_folder / "tokenizer.json")).get_vocab()
    alphabetic_words = {
        token[len(prefix) :] for token in ids if re.fullmatch(f"{prefix}[a-z]+", token)
    }
    words = [word for word in space.words if re.fullmatch("[a-z]+", word)]
    assert set(words) <= alphabetic_words
    assert len(words) > 0.99 * len(alphabetic_words) > 10_000
    rows = load_file(model_folder / "model.safetensors")[tensor][
        [ids[prefix + word] for word in words]
    ]
    assert np.array_equal([space[word] for word in words], rows)
    assert not [word for word in space.words if re.search(r"Ġ|▁|^##\w|^\[\w+]$|^<\S+>$", word)]
    assert "woman" in space.neighbours("women")["word"].tolist()
