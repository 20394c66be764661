"""Load a sentence encoder safely, and cache its output so that an interrupted run can resume."""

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
from countbridge._native.threads import batch_slices
from countbridge._options import option

_BATCH_SIZE = 512  # an interrupted run loses at most one batch of texts
_SAFE_FILE_PATTERNS = ["*.json", "*.txt", "*.model", "*.safetensors"]
_PROBE_TEXT = "Which encoder is this?"


def open_encoder(encoder: Any) -> Any:
    """Load a sentence-transformers model by name or folder, or return an encoder object as is."""
    if not isinstance(encoder, str | os.PathLike):
        if not callable(getattr(encoder, "encode", None)):
            raise CountbridgeError(
                f"{option('encoder')} must be a model name, a folder or an object with an `encode` "
                f"method, not {type(encoder).__name__}; if you already have the vectors, give "
                f"them as {option('embeddings')}"
            )
        return encoder
    name = os.fspath(encoder)
    require_extra("sentence_transformers", "encoders", f"{name}: loading an encoder")
    folder = user_path(name) if user_path(name).is_dir() else _download(name)
    # If any part of the model lacks a safetensors file, sentence-transformers would unpickle it.
    for file in folder.rglob("pytorch_model*.bin"):
        if not any(file.parent.glob("model*.safetensors")):
            raise CountbridgeError(
                f"{name}: {file.relative_to(folder)} is a pickle, which is unsafe and is never "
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
    except Exception as error:  # loading can raise many different exception types
        raise CountbridgeError(
            f"{name}: cannot be loaded ({first_line(error)}); use a sentence-transformers model "
            "that is saved as safetensors and needs no custom code"
        ) from None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(
                name if "/" in name else f"sentence-transformers/{name}",
                allow_patterns=_SAFE_FILE_PATTERNS,
                local_files_only=is_offline(),
            )
        )
    except (OSError, ValueError) as error:
        raise CountbridgeError(
            f"{name}: is neither a folder nor a downloadable model ({first_line(error)})"
        ) from None


@dataclass(frozen=True)
class Teacher:
    """The sentence encoder being distilled. Its output is cached in `folder`, batch by batch."""

    encoder: Any
    folder: Path

    def embed(
        self, texts: Sequence[str], progress_unit: str, locate: Callable[[int], str]
    ) -> NDArray[np.float32]:
        """Return one embedding per text.

        `locate` converts a text's index to a location for error messages.
        """
        # A cached batch is valid only for the encoder that produced it. An encoder object has no
        # name, so identify it by its embedding of a fixed sentence, the probe.
        [probe] = self._encode([_PROBE_TEXT], [repr(_PROBE_TEXT)], n_dims=0)
        embeddings = np.empty((len(texts), len(probe)), np.float32)
        with progress(f"embedding {progress_unit}s", len(texts), progress_unit) as advance:
            for rows in batch_slices(len(texts), _BATCH_SIZE):
                batch = list(texts[rows])
                path = self.folder / _digest(batch)
                if (vectors := _load_cached_batch(path, probe)) is None:
                    locations = list(map(locate, range(rows.start, rows.stop)))
                    vectors = self._encode(batch, locations, len(probe))
                    self.folder.mkdir(0o700, parents=True, exist_ok=True)
                    with write_folder(path, CHECKPOINT) as saved:
                        saved.array("probe", probe)
                        saved.array("embeddings", vectors)
                embeddings[rows] = vectors
                advance(len(batch))
        return embeddings

    def _encode(self, texts: list[str], locations: list[str], n_dims: int) -> NDArray[np.float32]:
        """Encode the texts, and check that each vector has length `n_dims` (any length if 0)."""
        vectors = list(self.encoder.encode(texts))
        if len(vectors) != len(texts):
            raise CountbridgeError(
                f"the encoder returned {len(vectors):,} embeddings for the {len(texts):,} texts "
                f"starting at {locations[0]}; it must return one per text"
            )
        pairs = zip(locations, vectors, strict=True)
        return np.array(
            [
                as_vector(f"encoder output for {location}", vector, n_dims)
                for location, vector in pairs
            ]
        )


@contextmanager
def checkpointed_teacher(
    encoder: Any, root: Path, texts: Sequence[str]
) -> Iterator[Teacher | None]:
    """Yield a `Teacher`, or None if there is no encoder.

    The teacher's cache is deleted if the `with` block succeeds, and otherwise kept for resuming.
    """
    if encoder is None:
        yield None
        return
    teacher = Teacher(encoder, root / _digest(texts))
    yield teacher
    shutil.rmtree(teacher.folder, ignore_errors=True)


def _digest(texts: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for text in texts:
        digest.update(b"%d %s" % (len(text), text.encode()))
    return digest.hexdigest()[:32]


def _load_cached_batch(path: Path, probe: NDArray[Any]) -> NDArray[Any] | None:
    """Return the cached embeddings if they were saved with a matching probe, otherwise None."""
    with suppress(CountbridgeError):  # the batch is missing or damaged
        folder = read_folder(path, CHECKPOINT)
        cached_probe = folder.array("probe")
        # Allow a tolerance, because APIs and GPUs are not bitwise deterministic.
        if cached_probe.shape == probe.shape and norm(cached_probe - probe) <= 1e-2 * norm(probe):
            return folder.array("embeddings")
    return None
