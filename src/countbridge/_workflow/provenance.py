"""Build provenance.json, which records how a run's results were produced."""

import platform
import subprocess
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from countbridge import __version__
from countbridge._io.checksums import file_sha256
from countbridge._io.paths import anonymize_paths
from countbridge._training.spec import GLOVE_DEFAULTS

RESULTS_VERSION = 4  # format version of provenance.json and the TSV tables


def build_provenance(
    config: Mapping[str, Any],
    inputs: Iterable[Path],
    trained: Mapping[str, Any],
    packages: Mapping[str, Any],
    snakemake_version: str,
) -> dict[str, Any]:
    """Return the contents of provenance.json.

    `trained` maps each model to its settings, and `packages` maps each conda environment to its
    package versions.
    """
    files = list(inputs)
    return {
        "format": "countbridge.results",
        "version": RESULTS_VERSION,
        "countbridge": __version__,
        "commit": _run_git("rev-parse", "HEAD"),
        "uncommitted_changes": bool(_run_git("status", "--porcelain", "--untracked-files=no")),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": f"{platform.system()} {platform.machine()}",
        "snakemake": snakemake_version,
        "config": config,
        "seeds": dict.fromkeys(
            ("split", "subsampling", "training", "sgd", "bootstrap"), config["seed"]
        ),
        "inputs": [
            {"path": name, "bytes": file.stat().st_size, "sha256": file_sha256(file)}
            for file, name in zip(files, anonymize_paths(files), strict=True)
        ],
        "trained": {name: _effective_settings(meta) for name, meta in trained.items()},
        "packages": packages,
    }


def _effective_settings(meta: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the settings that a model was actually trained with.

    GloVe ignores the stored learning rate, which is word2vec's, and always uses GLOVE_DEFAULTS.
    """
    if meta.get("model") != "glove":  # imported vectors have no "model" key
        return meta
    glove = GLOVE_DEFAULTS
    return {**meta, "cutoff": glove.cutoff, "step": glove.learning_rate, "alpha": glove.alpha}


def _run_git(*arguments: str) -> str | None:
    """Run git in countbridge's checkout, and return its output.

    Return None if there is no checkout or if git fails.
    """
    project = Path(__file__).resolve().parents[3]
    if not (project / ".git").exists():
        return None
    try:
        result = subprocess.run(["git", *arguments], cwd=project, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return result.stdout.decode(errors="replace").strip()
