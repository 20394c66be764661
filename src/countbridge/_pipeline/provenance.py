"""The step that records how a run was made."""

import hashlib
import json
import platform
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from countbridge import __version__
from countbridge._storage.atomic import write_text
from countbridge._storage.benchmark_store import BENCHMARKS
from countbridge._storage.folders import read_folder, read_json
from countbridge._storage.matrices import TRAINED

RESULTS_VERSION = 1  # of this file, and of the TSV tables beside it


def write_provenance(
    out: str,
    *,
    config: Mapping[str, Any],
    corpus: Sequence[str],
    benchmarks: str,
    trained: Sequence[str],
    environments: Sequence[str],
    snakemake_version: str,
) -> None:
    parsed = read_folder(benchmarks, BENCHMARKS).file("benchmarks.json")
    record = {
        "format": "countbridge.results",
        "version": RESULTS_VERSION,
        "countbridge": __version__,
        "commit": _git("rev-parse", "HEAD"),
        "uncommitted_changes": bool(_git("status", "--porcelain", "--untracked-files=no")),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": f"{platform.system()} {platform.machine()}",
        "snakemake": snakemake_version,
        "config": config,
        "seeds": dict.fromkeys(
            ("split", "subsampling", "training", "sgd", "bootstrap"), config["seed"]
        ),
        "inputs": [_describe(file) for file in (*map(Path, corpus), parsed)],
        "trained": {Path(path).name: read_folder(path, TRAINED).meta for path in trained},
        "packages": {Path(path).stem: read_json(Path(path)) for path in environments},
    }
    write_text(out, json.dumps(record, indent=1, ensure_ascii=False) + "\n")


def _describe(file: Path) -> dict[str, object]:
    with file.open("rb") as handle:
        digest = hashlib.file_digest(handle, "sha256").hexdigest()
    return {"path": str(file), "bytes": file.stat().st_size, "sha256": digest}


def _git(*arguments: str) -> str | None:
    """Git's answer about the project that this code is in, if that is a checkout."""
    project = Path(__file__).resolve().parents[3]
    if not (project / ".git").exists():
        return None
    try:
        answer = subprocess.run(["git", *arguments], cwd=project, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return answer.stdout.decode(errors="replace").strip()
