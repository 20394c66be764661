"""Reconstruct the settings of a results folder that predates settings.json."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from countbridge._config import PATH_KEYS
from countbridge._io.paths import anonymize_paths
from countbridge._text.files import builtin_corpus_name

# These `text` options now default to None, but old provenance files record the defaults below.
_OLD_DEFAULTS = {"join_lines": False, "column": 1}


def settings_from_provenance(results: Path, hash_path: Callable[[str], str]) -> dict[str, Any]:
    """Return keyword arguments for `Settings`, read from the studies' provenance files.

    If the Bollegala study and the Levy study both have such a file, the newer one takes precedence.
    """
    files = sorted(results.glob("*provenance.json"), key=lambda file: file.stat().st_mtime)
    records = [json.loads(file.read_bytes()) for file in files]
    config = {key: value for record in records for key, value in record["config"].items()}
    corpus_files, vector_files = [], []
    for input_file in records[-1]["inputs"][:-1]:  # the last input is benchmarks.json
        # "place" is the key under which settings.json stores the hash of the path.
        entry = {"place": hash_path(input_file["path"]), "sha256": input_file["sha256"]}
        if input_file["path"] in config["targets"]:
            vector_files.append(entry)
        elif not builtin_corpus_name(config["corpus"]):
            corpus_files.append(entry)
    for key, default in _OLD_DEFAULTS.items():
        if config["text"].get(key) == default:
            config["text"][key] = None
    for key in PATH_KEYS:
        config[key] = anonymize_paths(config[key])
    return {"config": config, "corpus": corpus_files, "other_files": vector_files}
