"""Results folders from before settings.json, whose provenance says how they were made."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from countbridge._config import PATH_KEYS
from countbridge._io.paths import public_names
from countbridge._text.files import known_corpus

# What `text` held by default, where the default is now None.
_OLD_DEFAULTS = {"join_lines": False, "column": 1}


def settings_from_provenance(results: Path, place: Callable[[str], str]) -> dict[str, Any]:
    """The values of a `Settings`, from the newer of the two studies' records."""
    files = sorted(results.glob("*provenance.json"), key=lambda file: file.stat().st_mtime)
    records = [json.loads(file.read_bytes()) for file in files]
    config = {key: value for record in records for key, value in record["config"].items()}
    corpus, vectors = [], []
    for file in records[-1]["inputs"][:-1]:  # the last is the parsed benchmarks
        entry = {"place": place(file["path"]), "sha256": file["sha256"]}
        if file["path"] in config["targets"]:
            vectors.append(entry)
        elif not known_corpus(config["corpus"]):
            corpus.append(entry)
    for key, default in _OLD_DEFAULTS.items():
        if config["text"].get(key) == default:
            config["text"][key] = None
    for key in PATH_KEYS:
        config[key] = public_names(config[key])
    return {"config": config, "corpus": corpus, "other_files": vectors}
