"""Read and write static encoder folders, compatible with model2vec and sentence-transformers."""

from typing import Any

import pandas as pd

from countbridge._distill.regression import Floats
from countbridge._distill.subwords import SubwordTokenizer
from countbridge._errors import require_extra
from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath

ENCODER = Format("static-encoder", 1)

_WEIGHTS_FILE = "model.safetensors"
_SENTENCE_TRANSFORMERS_MODULES = [
    {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{name}"}
    for i, (name, path) in enumerate([("StaticEmbedding", "."), ("Normalize", "1_Normalize")])
]


def require_libraries(caller: str) -> None:
    """Raise an error that names `caller` if the `models` extra is not installed."""
    for module in ("safetensors", "tokenizers"):
        require_extra(module, "models", caller)


def write_encoder(
    path: StrPath, tokenizer: SubwordTokenizer, vectors: Floats, quality: pd.DataFrame, summary: Any
) -> None:
    """Write an encoder folder atomically. No text from the corpus is stored."""
    from safetensors.numpy import save

    # Setting `max_length` to None stops model2vec from truncating each text to 512 tokens.
    config = {"model_type": "model2vec", "normalize": True, "max_length": None}
    with write_folder(path, ENCODER) as folder:
        (folder.path / _WEIGHTS_FILE).write_bytes(save({"embeddings": vectors}))
        folder.json("tokenizer", tokenizer.config)
        folder.json("config", config | {"hidden_dim": vectors.shape[1]})
        folder.json("modules", _SENTENCE_TRANSFORMERS_MODULES)
        folder.meta.update(summary=summary, quality=quality.to_dict("list"))


def read_encoder(path: StrPath) -> tuple[SubwordTokenizer, Floats, pd.DataFrame, Any]:
    """Return the tokeniser, token vectors, quality table and summary of a saved encoder."""
    folder = read_folder(path, ENCODER)
    require_libraries(f"{path}: opening an encoder")
    from safetensors.numpy import load_file

    return (
        SubwordTokenizer(folder.json("tokenizer")),
        load_file(folder.file(_WEIGHTS_FILE))["embeddings"],
        pd.DataFrame(folder.meta["quality"]),
        folder.meta["summary"],
    )
