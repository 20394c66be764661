"""A static encoder's folder, which model2vec and sentence-transformers load too."""

from typing import Any

import pandas as pd

from countbridge._distill.regression import Floats
from countbridge._distill.subwords import Subwords
from countbridge._errors import require_extra
from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath

ENCODER = Format("static-encoder", 1)

_WEIGHTS = "model.safetensors"
_MODULES = [
    {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{name}"}
    for at, (name, path) in enumerate([("StaticEmbedding", "."), ("Normalize", "1_Normalize")])
]


def require_libraries(user: str) -> None:
    """Refuse the work of `user` where a library of the extra `models` is missing."""
    for module in ("safetensors", "tokenizers"):
        require_extra(module, "models", user)


def write_encoder(
    path: StrPath, subwords: Subwords, vectors: Floats, quality: pd.DataFrame, summary: Any
) -> None:
    """Write the folder atomically. It holds no text of the corpus."""
    from safetensors.numpy import save

    # Without `max_length`, model2vec would cut each text at 512 tokens.
    config = {"model_type": "model2vec", "normalize": True, "max_length": None}
    with write_folder(path, ENCODER) as folder:
        (folder.path / _WEIGHTS).write_bytes(save({"embeddings": vectors}))
        folder.json("tokenizer", subwords.description)
        folder.json("config", config | {"hidden_dim": vectors.shape[1]})
        folder.json("modules", _MODULES)
        folder.meta.update(summary=summary, quality=quality.to_dict("list"))


def read_encoder(path: StrPath) -> tuple[Subwords, Floats, pd.DataFrame, Any]:
    """Return what `write_encoder` was given."""
    folder = read_folder(path, ENCODER)
    require_libraries(f"{path}: opening an encoder")
    from safetensors.numpy import load_file

    return (
        Subwords(folder.json("tokenizer")),
        load_file(folder.file(_WEIGHTS))["embeddings"],
        pd.DataFrame(folder.meta["quality"]),
        folder.meta["summary"],
    )
