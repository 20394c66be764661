"""Install the built wheel with its extras in a clean environment, and read each file format.

The test environment could hide a broken dependency. For example, model2vec caps the version of
tokenizers.
"""

import json
import os
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from gensim.test.utils import datapath
from safetensors.numpy import save_file
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = """
import json, pathlib, sys
import pandas, pyarrow.parquet, countbridge as cb
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus

assert pathlib.Path(cb.__file__).is_relative_to(sys.prefix)
corpora = {file.name: file for file in pathlib.Path("corpora").iterdir()}
corpora["frame"] = pandas.read_csv(corpora["a.csv"])
corpora["table"] = pyarrow.parquet.read_table(corpora["a.parquet"])
spec = TextSpec(field="text")
words = {name: tokenize_corpus(corpus, spec).types for name, corpus in corpora.items()}
for model in pathlib.Path("models").iterdir():
    words[model.name] = [word for word in cb.read_vectors(model).words if word in ("cat", "sat")]
assert cb.TextVectorizer("models/wordpiece").fit_transform(["cat"]).tolist() == [[1, 1]]
texts = [f"cat {number}" for number in range(200)]
embeddings = [[1, number % 2] for number in range(200)]
for tokenizer in None, "models/bpe":
    cb.distill(texts, embeddings=embeddings, tokenizer=tokenizer).save("encoder")
    assert cb.load("encoder").explain("cat", "cat")["contribution"].sum().round(3) == 1
assert len(cb.read_vectors(sys.argv[1])) > 100
print(json.dumps(words))
"""


def write_files(folder):
    frame = pd.DataFrame({"text": ["cat sat"], "party": pd.Categorical(["R"])})
    (corpora := folder / "corpora").mkdir()
    frame.to_csv(corpora / "a.csv")
    frame.to_json(corpora / "a.json", orient="records")
    frame.to_parquet(corpora / "a.parquet")
    frame.to_feather(corpora / "a.feather")
    frame.to_excel(corpora / "a.xlsx")
    frame.to_stata(corpora / "a.dta")
    for name, tokenizer in {
        "wordpiece": BertWordPieceTokenizer,
        "bpe": ByteLevelBPETokenizer,
    }.items():
        (trained := tokenizer()).train_from_iterator(["a cat sat"] * 9, show_progress=False)
        rows = np.ones((trained.get_vocab_size(), 2), ml_dtypes.bfloat16)
        for model in folder / "models" / name, folder / "models" / f"{name}, as plain files":
            model.mkdir(parents=True)
            save_file({"wte.weight": rows}, model / "model.safetensors")
        trained.save_model(str(model))
        trained.save(str(model.with_name(name) / "tokenizer.json"))


def run(*command, **options):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(command, capture_output=True, text=True, env=env, **options)
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout


@pytest.mark.parametrize(
    "resolution", ["highest", pytest.param("lowest-direct", marks=pytest.mark.slow)]
)
def test_clean_install_reads_every_file_format(tmp_path, resolution):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    uv, python = (sys.executable, "-m", "uv"), tmp_path / "env/bin/python"
    if resolution == "highest":
        run(*uv, "venv", tmp_path / "env", "--python", sys.executable)
    else:
        conda = Path(os.environ["COUNTBRIDGE_HOME"], "launcher/bin/conda")
        oldest_python = f"python={project['requires-python'].removeprefix('>=')}"
        run(
            conda,
            "create",
            "-yq",
            "-p",
            tmp_path / "env",
            "--override-channels",
            "-c",
            "conda-forge",
            oldest_python,
        )
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    [wheel], extras = tmp_path.glob("*.whl"), project["optional-dependencies"]
    del extras["encoders"]  # needs torch; tests/nltk_data/test_encoders.py covers it
    # List the dependencies explicitly, because `lowest-direct` lowers only direct requirements.
    requirements = [
        f"{wheel}[{','.join(extras)}]",
        *project["dependencies"],
        *chain(*extras.values()),
    ]
    run(
        *uv,
        "pip",
        "install",
        "--python",
        python,
        "--no-build",
        f"--resolution={resolution}",
        *requirements,
    )
    write_files(tmp_path)
    words_read = json.loads(
        run(python, "-c", PROGRAM, datapath("lee_fasttext_new.bin"), cwd=tmp_path)
    )
    assert len(words_read) == 12
    assert {name: sorted(words) for name, words in words_read.items()} == {
        name: ["cat", "sat"] for name in words_read
    }
