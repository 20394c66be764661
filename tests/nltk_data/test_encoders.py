"""Tests with a real sentence-transformers model, in a separate environment that has torch."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath
from huggingface_hub import snapshot_download
from manual import ROOT, assert_similar_output, run_page

import countbridge as cb

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("torch")]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
HOME = Path(os.environ["COUNTBRIDGE_HOME"])
ENCODE_SCRIPT = """
import json, sys, numpy
from sentence_transformers import SentenceTransformer
numpy.save(sys.argv[2], SentenceTransformer(sys.argv[1]).encode(json.load(sys.stdin)))
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Create the environment. conda-forge's CPU-only torch is a tenth of the size of PyPI's."""
    prefix = tmp_path_factory.mktemp("torch") / "env"
    create = "create", "-yq", "-p", prefix, "--override-channels", "-c", "conda-forge"
    subprocess.run([HOME / "launcher/bin/conda", *create, "python=3.13", "pytorch-cpu"], check=True)
    install = "pip", "install", "--python", prefix / "bin/python", f"{ROOT}[encoders,sklearn]"
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    yield str(prefix / "bin/python")
    shutil.rmtree(prefix)


@pytest.fixture(scope="module")
def model():
    return Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"]))


@pytest.fixture
def distill(python, tmp_path):
    sentences = re.split(r"(?<=\.)\s+", Path(datapath("lee_background.cor")).read_text().strip())
    (tmp_path / "a.txt").write_text("\n".join(sentences[200:1200]))

    def run(encoder):
        options = "--corpus", "a.txt", "--encoder", encoder, "--out", "static"
        command = python, "-m", "countbridge", "distill", *options
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    run.held_out = sentences[:200]
    return run


def embed(python, model, texts, file):
    subprocess.run(
        [python, "-c", ENCODE_SCRIPT, model, file], input=json.dumps(texts).encode(), check=True
    )
    return np.load(file)


def test_student_approximates_teacher_and_loads_in_sentence_transformers(
    python, model, distill, tmp_path
):
    process = distill(MODEL)
    assert process.returncode == 0, process.stderr
    static, texts = cb.load(tmp_path / "static"), distill.held_out
    teacher_embeddings = embed(python, model, texts, tmp_path / "teacher.npy")
    assert np.mean(np.sum(static.encode(texts) * teacher_embeddings, axis=1)) > 0.75
    texts = [*texts, " ".join(texts), "a ☃ [UNK] [SEP] Café"]
    reloaded_embeddings = embed(python, tmp_path / "static", texts, tmp_path / "reloaded.npy")
    np.testing.assert_allclose(reloaded_embeddings, static.encode(texts), atol=1e-4)


def test_pickled_weights_are_rejected(model, distill, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    assert "is a pickle" in distill(copy).stderr


@pytest.mark.parametrize("config_file", ["modules.json", "config.json"])
def test_custom_model_code_is_not_run(model, distill, tmp_path, config_file):
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    settings = json.loads((copy / config_file).read_text())
    if config_file == "modules.json":
        settings[0]["type"] = "own.Own"
    else:
        settings |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}}
        trust_options = {key: {"trust_remote_code": True} for key in ("model_args", "config_args")}
        (copy / "sentence_bert_config.json").write_text(json.dumps(trust_options))
    (copy / config_file).write_text(json.dumps(settings))
    assert "countbridge: error:" in distill(copy).stderr
    assert not (tmp_path / "ran").exists()


def test_unknown_model_gives_one_line_error(distill):
    [line] = distill("no/such-model").stderr.splitlines()
    assert "is neither a folder nor a downloadable model" in line


@pytest.mark.usefixtures("model")
def test_distill_tutorial_output_matches(python, tmp_path, monkeypatch, nltk_data):
    monkeypatch.setenv("NLTK_DATA", str(nltk_data))
    monkeypatch.setattr(sys, "executable", python)
    assert_similar_output(*run_page("docs/tutorials/distill.md", tmp_path))
    assert cb.load(tmp_path / "encoder").quality["r2"].iloc[-1] > 0.5


def test_features_how_to_output_matches(python, nltk_data, tmp_path, monkeypatch):
    monkeypatch.setenv("NLTK_DATA", str(nltk_data))
    monkeypatch.setattr(sys, "executable", python)
    assert_similar_output(*run_page("docs/how-to/choose-features.md", tmp_path))
