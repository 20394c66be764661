"""Where a pair's long fits keep their checkpoints, and what makes one theirs."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from countbridge._pipeline.pair import PairFiles
from countbridge._storage.folders import MANIFEST


@contextmanager
def checkpoints(out: str, files: PairFiles, *settings: Any) -> Iterator[tuple[Path, str]]:
    """A folder beside the output, removed on success, and a key for these inputs and settings."""
    digest = hashlib.sha256(repr(settings).encode())
    for file in (Path(files.source, MANIFEST), Path(files.target, MANIFEST), Path(files.split)):
        digest.update(file.read_bytes())
    folder = Path(f"{out}.checkpoint")
    yield folder, digest.hexdigest()
    shutil.rmtree(folder, ignore_errors=True)
