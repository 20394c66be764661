"""Periodic checkpoints of a long fit, so that a killed job can resume."""

import hashlib
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.folders import MANIFEST, Format, read_folder, write_folder

CHECKPOINT = Format("checkpoint", 1)
# Bounds on the interval between saves.
_MIN_SECONDS = 5.0
_MAX_SECONDS = 900.0  # one slow save on a busy disk must not delay the next save by hours
# Within those bounds, the interval is this multiple of the last save's duration, so saving takes
# about 2% of the time.
_INTERVAL_TO_SAVE_TIME_RATIO = 50


class Checkpoint:
    """A folder that stores the arrays of a fit in progress.

    `key` identifies the fit's inputs and settings. Arrays saved under a different key are ignored.
    """

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        self._next_save_time = time.monotonic() + _MIN_SECONDS

    def child(self, name: str) -> "Checkpoint":
        """Return a separate checkpoint in a subfolder, for one of several runs within a job."""
        return Checkpoint(self._path / name, self._key)

    def load(self) -> Mapping[str, NDArray[Any]]:
        """Return the last saved arrays, or an empty mapping if there is no usable checkpoint."""
        if not self._path.exists():
            return {}
        try:
            folder = read_folder(self._path, CHECKPOINT)
            if folder.meta["key"] != self._key:
                return {}
            arrays = {name: folder.array(name) for name in folder.meta["arrays"]}
        except CountbridgeError as error:
            warn(f"restarting this fit from scratch, because {str(error).partition(';')[0]}")
            shutil.rmtree(self._path)
            return {}
        print(f"resuming from {self._path}", file=sys.stderr, flush=True)
        return arrays

    def save_if_due(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Save the arrays if enough time has passed since the last save."""
        start = time.monotonic()
        if start < self._next_save_time:
            return
        with write_folder(self._path, CHECKPOINT) as folder:
            folder.meta.update(key=self._key, arrays=list(arrays))
            for name, values in arrays.items():
                folder.array(name, values)
        now = time.monotonic()
        self._next_save_time = now + min(
            max(_MIN_SECONDS, _INTERVAL_TO_SAVE_TIME_RATIO * (now - start)), _MAX_SECONDS
        )


@contextmanager
def temporary_checkpoint(out: str, inputs: Iterable[str], settings: str) -> Iterator[Checkpoint]:
    """Yield a checkpoint in the folder `{out}.checkpoint`.

    The folder is deleted if the `with` block succeeds. The checkpoint's key is a hash of `settings`
    and of the files or folders in `inputs`.
    """
    digest = hashlib.sha256(settings.encode())
    for path in map(Path, inputs):
        digest.update((path / MANIFEST if path.is_dir() else path).read_bytes())
    folder = Path(f"{out}.checkpoint")
    yield Checkpoint(folder, digest.hexdigest())
    shutil.rmtree(folder, ignore_errors=True)
