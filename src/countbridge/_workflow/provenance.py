"""provenance.json: how a run was made."""

import platform
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from countbridge import __version__
from countbridge._io.checksums import sha256_of
from countbridge._io.paths import public_names
from countbridge._training.spec import GLOVE

RESULTS_VERSION = 4  # of this file, and of the TSV tables beside it


def provenance(
    config: Mapping[str, Any],
    inputs: Iterable[Path],
    trained: Mapping[str, Any],
    packages: Mapping[str, Any],
    snakemake_version: str,
) -> dict[str, Any]:
    """The record. `trained` has each model's settings, and `packages` each environment's."""
    files = list(inputs)
    return {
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
        "inputs": [
            {"path": name, "bytes": file.stat().st_size, "sha256": sha256_of(file)}
            for file, name in zip(files, public_names(files), strict=True)
        ],
        "trained": {name: _as_trained(meta) for name, meta in trained.items()},
        "packages": packages,
    }


def _as_trained(meta: Mapping[str, Any]) -> Mapping[str, Any]:
    """A model's settings. GloVe takes the step of its backend, and not word2vec's."""
    if meta.get("model") != "glove":  # vectors from a file have no model
        return meta
    return {**meta, **asdict(GLOVE)}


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
