"""The vectors within fastText's, transformers' and model2vec's models."""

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
ROWS = np.random.default_rng(0).integers(-9, 9, (len(TOKENS), 4)).astype(np.float32)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(TOKENS), "utf-8")
    tensors = {
        "bert.embeddings.position_embeddings.weight": np.ones((20, 4), np.float32),
        "bert.embeddings.word_embeddings.weight": ROWS.astype(ml_dtypes.bfloat16),
    }
    for shard, name in enumerate(tensors):
        save_file({name: tensors[name]}, tmp_path / f"model-{shard}.safetensors")
    return tmp_path


@pytest.mark.parametrize("model", ["lee_fasttext", "crime-and-punishment"])
def test_a_fasttext_model_gives_the_vectors_that_fasttext_wrote(model, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(Path(datapath(f"{model}.bin")).read_bytes()))
    written = cb.read_vectors(datapath(f"{model}.vec"))
    for file in datapath(f"{model}.bin"), tmp_path / "a.gz":
        space = cb.read_vectors(file)
        assert space.words == written.words
        assert np.allclose(space.vectors, written.vectors, atol=1e-4)


@pytest.mark.parametrize("size", [10, 100, 1001, 100_000])
def test_a_fasttext_model_that_is_cut_short(size, tmp_path):
    (tmp_path / "a.bin").write_bytes(Path(datapath("lee_fasttext_new.bin")).read_bytes()[:size])
    with pytest.raises(cb.CountbridgeError, match=r"a\.bin: is cut short"):
        cb.read_vectors(tmp_path / "a.bin")


def test_a_fasttext_model_where_it_cannot_serve():
    with pytest.raises(cb.CountbridgeError, match="is a fastText classifier"):
        cb.read_vectors(datapath("pang_lee_polarity_fasttext.bin"))
    with pytest.raises(cb.CountbridgeError, match="holds word vectors"):
        cb.count(datapath("lee_fasttext_new.bin"))


def test_whole_words_are_kept_and_counted(folder, command):
    space = cb.read_vectors(folder)
    assert space.words == ["a", "cat", "café", "Sat"]
    assert np.array_equal(space.vectors, ROWS[[5, 6, 8, 10]])
    with pytest.warns(cb.CountbridgeWarning, match="kept the 4 tokens .* left out 7 word pieces"):
        cb.read_vectors(folder)
    assert command("neighbours", folder, "--word", "cat")[0] == 0


def test_model2vec_gives_the_vectors_that_it_encodes(folder, tmp_path):
    tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(folder / "vocab.txt")).to_str())
    weights, mapping = np.linspace(1, 2, len(TOKENS)), np.arange(len(TOKENS)) % 3
    model = StaticModel(
        ROWS[:3], tokenizer, weights=weights, token_mapping=mapping, normalize=False
    )
    model.save_pretrained(tmp_path / "static")
    space = cb.read_vectors(tmp_path / "static")
    assert space.words == ["a", "cat"]  # this tokeniser strips accents and capitals
    assert np.allclose(space.vectors, model.encode(space.words))


def test_a_static_model_as_sentence_transformers_saves_it(folder, tmp_path):
    (inner := tmp_path / "model/0_StaticEmbedding").mkdir(parents=True)
    BertWordPieceTokenizer(str(folder / "vocab.txt")).save(str(inner / "tokenizer.json"))
    for name in "embedding.weight", "backbone.embeddings.weight":
        save_file({name: ROWS}, inner / "model.safetensors")
        assert np.array_equal(cb.read_vectors(inner.parent).vectors, ROWS[[5, 6]])


def test_the_tensor_whose_rows_fit_the_tokeniser_is_read(folder):
    save_file({"a.wte.weight": np.ones((999, 4), np.float32)}, folder / "model-0.safetensors")
    assert np.array_equal(cb.read_vectors(folder).vectors, ROWS[[5, 6, 8, 10]])


def test_a_byte_level_vocabulary_with_its_merges(folder):
    (folder / "vocab.txt").unlink()
    tokens = [*"actĠ", "at", "cat", "Ġcat", "Ġa"]
    (folder / "vocab.json").write_text(json.dumps({each: at for at, each in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\na t\nc at\nĠ cat\nĠ a\n", "utf-8")
    space = cb.read_vectors(folder)
    assert (space.words, space.vectors.tolist()) == (["cat", "a"], ROWS[6:8].tolist())


def with_tensors(**tensors):
    named = {name.replace("__", "."): tensor for name, tensor in tensors.items()}
    return lambda folder: save_file(named, folder / "model-1.safetensors")


def cut(file):
    file.write_bytes(file.read_bytes()[:-9])


def only_a_pickle(folder):
    for file in folder.glob("*.safetensors"):
        file.unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(ROWS))


FAULTS = {
    "model-1.safetensors: is cut short": lambda folder: cut(folder / "model-1.safetensors"),
    "model-0.safetensors: is cut short": lambda folder: (folder / "model-0.safetensors").write_text(
        "<html>Not found"
    ),
    "tokenizer.json: is cut short": lambda folder: (folder / "tokenizer.json").write_text('{"m'),
    "has no input embeddings": lambda folder: (folder / "model-1.safetensors").unlink(),
    "has no tokenizer.json": lambda folder: (folder / "vocab.txt").unlink(),
    "wte.weight, are quantised": with_tensors(wte__weight=ROWS.astype(np.uint32), wte__scales=ROWS),
    "shared.weight, are quantised": with_tensors(shared__weight=ROWS.astype(np.int8)),
    "fit its tokeniser, and they differ": with_tensors(shared__weight=ROWS, wte__weight=-ROWS),
    "embeddings have 999 rows": with_tensors(wte__weight=np.ones((999, 4), np.float32)),
    "never unpickled": only_a_pickle,
    "take both from the same model": lambda folder: (folder / "vocab.txt").write_text(
        "\n".join([*TOKENS, "more"]), "utf-8"
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_of_a_folder(folder, message):
    FAULTS[message](folder)
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.read_vectors(folder)


def test_a_missing_extra_gives_the_line_that_installs_it(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(cb.CountbridgeError, match=r"pip install 'countbridge\[models\]'"):
        cb.read_vectors(folder)


# By the model's name: its embeddings, and how its vocabulary marks the start of a word.
REAL = {
    "sentence-transformers/all-MiniLM-L6-v2": ("embeddings.word_embeddings.weight", ""),
    "distilbert/distilgpt2": ("transformer.wte.weight", "Ġ"),
    "google-t5/t5-small": ("shared.weight", "▁"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_real_models_of_wordpiece_bpe_and_sentencepiece(name, tmp_path):
    files = ["model.safetensors", "tokenizer.json"]
    folder = Path(snapshot_download(name, allow_patterns=files, local_dir=tmp_path))
    space, (tensor, mark) = cb.read_vectors(folder), REAL[name]
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab()
    plain = {token[len(mark) :] for token in ids if re.fullmatch(f"{mark}[a-z]+", token)}
    words = [word for word in space.words if re.fullmatch("[a-z]+", word)]
    assert set(words) <= plain
    assert len(words) > 0.99 * len(plain) > 10_000
    rows = load_file(folder / "model.safetensors")[tensor][[ids[mark + word] for word in words]]
    assert np.array_equal([space[word] for word in words], rows)
    assert not [word for word in space.words if re.search(r"Ġ|▁|^##\w|^\[\w+]$|^<\S+>$", word)]
    assert "woman" in space.neighbours("women")["word"].tolist()
