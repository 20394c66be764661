"""Open a sentence encoder safely, and embed texts with it so that a killed run resumes."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray

from countbridge._distill.texts import as_vector
from countbridge._errors import CountbridgeError, first_line, require_extra
from countbridge._io.checkpoints import CHECKPOINT
from countbridge._io.downloads import is_offline
from countbridge._io.folders import read_folder, write_folder
from countbridge._io.paths import user_path
from countbridge._io.progress import progress
from countbridge._native.threads import spans

_BATCH = 512  # texts; a kill loses at most one batch
_DATA_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_PROBE = "Which encoder is this?"


def open_encoder(encoder: Any) -> Any:
    """Load a sentence-transformers model by name or folder. Any other encoder is returned."""
    if not isinstance(encoder, str | os.PathLike):
        if not callable(getattr(encoder, "encode", None)):
            raise CountbridgeError(
                "an encoder is a model's name or folder, or an object with a method `encode`, not "
                f"a {type(encoder).__name__}; give vectors as embeddings="
            )
        return encoder
    name = os.fspath(encoder)
    require_extra("sentence_transformers", "encoders", f"{name}: loading an encoder")
    folder = user_path(name) if user_path(name).is_dir() else _download(name)
    # sentence-transformers would unpickle the weights of a module that has no safetensors.
    for file in folder.rglob("pytorch_model*.bin"):
        if not any(file.parent.glob("model*.safetensors")):
            raise CountbridgeError(
                f"{name}: its weights {file.relative_to(folder)} are a pickle, which is never "
                "loaded; save the model as safetensors"
            )
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(
            str(folder),
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True},
        )
    except Exception as error:  # each of its modules has errors of its own
        raise CountbridgeError(
            f"{name}: cannot be loaded ({first_line(error)}); give a sentence-transformers model "
            "that is saved as safetensors and needs no code of its own"
        ) from None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(
                name if "/" in name else f"sentence-transformers/{name}",
                allow_patterns=_DATA_FILES,
                local_files_only=is_offline(),
            )
        )
    except (OSError, ValueError) as error:
        raise CountbridgeError(
            f"{name}: is no folder, and no model that can be downloaded ({first_line(error)})"
        ) from None


@dataclass(frozen=True)
class Teacher:
    """An encoder whose every batch is kept in `folder`, and is taken from there if it is."""

    encoder: Any
    folder: Path

    def embed(
        self, texts: Sequence[str], unit: str, place: Callable[[int], str]
    ) -> NDArray[np.float32]:
        """Return a row for each text. `place` names a text in an error message."""
        # An object has no name to go by, so an encoder is known by what it makes of one sentence.
        [probe] = self._encode([_PROBE], [repr(_PROBE)], 0)
        embeddings = np.empty((len(texts), len(probe)), np.float32)
        with progress(f"embedding {unit}s", len(texts), unit) as advance:
            for rows in spans(len(texts), _BATCH):
                batch = list(texts[rows])
                if (vectors := _saved_batch(path := self.folder / _digest(batch), probe)) is None:
                    places = list(map(place, range(rows.start, rows.stop)))
                    vectors = self._encode(batch, places, len(probe))
                    self.folder.mkdir(0o700, parents=True, exist_ok=True)
                    with write_folder(path, CHECKPOINT) as saved:
                        saved.array("probe", probe)
                        saved.array("embeddings", vectors)
                embeddings[rows] = vectors
                advance(len(batch))
        return embeddings

    def _encode(self, texts: list[str], places: list[str], width: int) -> NDArray[np.float32]:
        vectors = list(self.encoder.encode(texts))
        if len(vectors) != len(texts):
            raise CountbridgeError(
                f"the encoder gave {len(vectors):,} embeddings for the {len(texts):,} texts from "
                f"{places[0]} on; it must give one for each"
            )
        named = zip(places, vectors, strict=True)
        return np.array([as_vector(f"the encoder, on {at}", each, width) for at, each in named])


@contextmanager
def resumable(encoder: Any, base: Path, texts: Sequence[str]) -> Iterator[Teacher | None]:
    """Yield the teacher, if there is an encoder. Its batches are deleted if the block succeeds."""
    if encoder is None:
        yield None
        return
    teacher = Teacher(encoder, base / _digest(texts))
    yield teacher
    shutil.rmtree(teacher.folder, ignore_errors=True)


def _digest(texts: Sequence[str]) -> str:
    hashed = hashlib.sha256()
    for text in texts:
        hashed.update(b"%d %s" % (len(text), text.encode()))
    return hashed.hexdigest()[:32]


def _saved_batch(path: Path, probe: NDArray[Any]) -> NDArray[Any] | None:
    with suppress(CountbridgeError):  # it is missing or damaged
        folder = read_folder(path, CHECKPOINT)
        theirs = folder.array("probe")
        # An API or a GPU does not give the same bits twice.
        if theirs.shape == probe.shape and norm(theirs - probe) <= 1e-2 * norm(probe):
            return folder.array("embeddings")
    return None
