"""The state of a long fit, saved now and then so that a killed job resumes."""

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
_MIN_SECONDS = 5.0
_MAX_SECONDS = 900.0  # one save that a busy disk held up must not put off the next for hours
_WORK_PER_SAVE = 50  # so saving takes about 2% of the time


class Checkpoint:
    """`key` stands for all that the fit depends on. A state saved under another is ignored."""

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        self._due = time.monotonic() + _MIN_SECONDS

    def part(self, name: str) -> "Checkpoint":
        """A checkpoint of its own, for one of several runs that make up the work."""
        return Checkpoint(self._path / name, self._key)

    def load(self) -> Mapping[str, NDArray[Any]]:
        """What was last saved, or nothing."""
        if not self._path.exists():
            return {}
        try:
            folder = read_folder(self._path, CHECKPOINT)
            if folder.meta["key"] != self._key:
                return {}
            arrays = {name: folder.array(name) for name in folder.meta["arrays"]}
        except CountbridgeError as error:
            warn(f"starting this fit afresh, since {str(error).partition(';')[0]}")
            shutil.rmtree(self._path)
            return {}
        print(f"resuming from {self._path}", file=sys.stderr, flush=True)
        return arrays

    def offer(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Save these if a save is due."""
        start = time.monotonic()
        if start < self._due:
            return
        with write_folder(self._path, CHECKPOINT) as folder:
            folder.meta.update(key=self._key, arrays=list(arrays))
            for name, values in arrays.items():
                folder.array(name, values)
        now = time.monotonic()
        self._due = now + min(max(_MIN_SECONDS, _WORK_PER_SAVE * (now - start)), _MAX_SECONDS)


@contextmanager
def checkpointed(out: str, inputs: Iterable[str], settings: str) -> Iterator[Checkpoint]:
    """A checkpoint beside the output, for these inputs and settings. Success removes it."""
    digest = hashlib.sha256(settings.encode())
    for path in map(Path, inputs):
        digest.update((path / MANIFEST if path.is_dir() else path).read_bytes())
    folder = Path(f"{out}.checkpoint")
    yield Checkpoint(folder, digest.hexdigest())
    shutil.rmtree(folder, ignore_errors=True)
