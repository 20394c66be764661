"""No run destroys another's findings.

settings.json notes the settings and files of the last run that started in a results folder. A run
with others first copies the findings to earlier/. Another corpus may not take the folder by chance.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from countbridge._config import SECTIONS, Config, public_values
from countbridge._errors import CountbridgeError
from countbridge._io.atomic import atomic_folder, write_text
from countbridge._io.checksums import sha256_of
from countbridge._io.progress import track
from countbridge._io.records import validated
from countbridge._studies.outputs import METHODS
from countbridge._text.files import known_corpus
from countbridge._workflow.inputs import Inputs
from countbridge._workflow.migrations import settings_from_provenance
from countbridge._workflow.plan import Plan, make_plan
from countbridge._workflow.sweep import Sweep

_RECORD = "settings.json"
_OF_A_RUN = ("tables", "seeds/*/tables", "figures", "*.html", "*provenance.json")
_FINDINGS = (*_OF_A_RUN, *(f"runs/**/{pattern}" for pattern in _OF_A_RUN))
_OF_THE_SWEEP = ("tables/sweep*", "figures/sweep*", "sweep.html")
_CHANGE_NO_FINDING = {
    *("name", "threads", "require_benchmarks"),
    *("counts.shards", "counts.memory", "fit.shards"),
}


@dataclass(frozen=True)
class InputFile:
    """`place` is a digest of the path, which must not show in what users pass on."""

    place: str
    sha256: str
    stamp: str = ""  # size and date: while they stay, the file need not be read again


@dataclass(frozen=True)
class Settings:
    """All that a run's findings depend on, but for the code."""

    config: dict[str, Any]
    corpus: list[InputFile]
    other_files: list[InputFile] = field(default_factory=list)  # vectors, benchmarks, swept text
    version: int = 1


def refuse_another_corpus(plan: Plan, corpus: Sequence[str]) -> None:
    """Stop a corpus whose default name is that of another's results.

    It is the same corpus if one of its files is where it was, or if its text is unchanged.
    """
    results = Path(plan.root)
    is_used = (results / "vocab.tsv").exists() or any(results.glob("runs/**/vocab.tsv"))
    if plan.config.name or known_corpus(plan.config.corpus) or not is_used:
        return
    earlier = _earlier_settings(results)
    if not earlier or {file.place for file in earlier.corpus} & set(map(_place, corpus)):
        return
    if _checksums(earlier.corpus) != _checksums(_input_files(corpus, [])):
        raise CountbridgeError(
            f"{results} holds the results of another corpus of that name; give this one a folder "
            f"of its own, as in --config name={results.name}_b, or name={results.name} to reuse it"
        )


def keep_earlier_findings(sweep: Sweep, inputs: Inputs) -> None:
    """Copy findings that were made with other settings or files, and note this run's."""
    results = Path(make_plan(sweep).root)
    earlier = _earlier_settings(results)
    seen = earlier.corpus + earlier.other_files if earlier else []
    own = {
        corpus: each.files for corpus, each in inputs.corpora.items() if not known_corpus(corpus)
    }
    text = own.pop(sweep.config.corpus, [])
    benchmarks = dict.fromkeys(path for config in sweep.configs for path in config.own_benchmarks)
    vectors = (file for each in inputs.vectors.values() for file in each.files)
    others = [*vectors, *benchmarks, *chain(*own.values())]
    settings = Settings(
        public_values(sweep.config), _input_files(text, seen), _input_files(others, seen)
    )
    changes = _changes(earlier, settings) if earlier else ["unknown"]
    if not (results / METHODS).exists() and any(results.glob("**/pairs")):
        changes.append("the solver")
    replaced = _OF_THE_SWEEP if changes == ["sweep"] else _FINDINGS
    if changes and (folder := _copy_findings(results, replaced)):
        print(
            f"countbridge: the findings of other settings ({', '.join(changes)}) are kept in "
            f"{folder}",
            file=sys.stderr,
        )
    write_text(results / _RECORD, json.dumps(asdict(settings), indent=1) + "\n")


def _earlier_settings(results: Path) -> Settings | None:
    """None if there is no sound record. Findings are then kept, to be safe."""
    try:
        if (results / _RECORD).exists():
            return validated(Settings, json.loads((results / _RECORD).read_bytes()))
        return validated(Settings, settings_from_provenance(results, _place))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _changes(earlier: Settings, now: Settings) -> list[str]:
    """The keys that differ. One that did not exist yet had its default."""
    old = _dotted(public_values(Config())) | _dotted(earlier.config)
    new = _dotted(now.config)
    changes = [key for key in new if key not in _CHANGE_NO_FINDING and new[key] != old[key]]
    if _checksums(earlier.corpus) != _checksums(now.corpus):
        changes.append("the text")
    if _checksums(earlier.other_files) != _checksums(now.other_files):
        changes.append("other input files")
    return changes


def _dotted(config: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in config.items() if key not in SECTIONS}
    for section in SECTIONS:
        values |= {f"{section}.{key}": value for key, value in config.get(section, {}).items()}
    return values


def _copy_findings(results: Path, patterns: Sequence[str]) -> Path | None:
    """Returns their folder, which is dated as the newest of them. So none is copied twice."""
    found = [path for pattern in patterns for path in results.glob(pattern)]
    files = [file for path in found for file in (path, *path.rglob("*")) if file.is_file()]
    if not files:
        return None
    made = datetime.fromtimestamp(max(file.stat().st_mtime for file in files))
    ending = "_sweep" if patterns == _OF_THE_SWEEP else ""
    folder = results / "earlier" / f"{made:%Y-%m-%d_%H-%M-%S}{ending}"
    if not folder.exists():
        with atomic_folder(folder) as draft:
            for file in [*files, *results.glob(_RECORD)]:
                copy = draft / file.relative_to(results)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, copy)
    return folder


def _input_files(paths: Sequence[str], seen: Sequence[InputFile]) -> list[InputFile]:
    known = {(file.place, file.stamp): file.sha256 for file in seen}
    files = []
    for path in track(paths, "checksums", unit="file"):
        status = os.stat(path)
        place, stamp = _place(path), f"{status.st_size} {status.st_mtime_ns}"
        files.append(InputFile(place, known.get((place, stamp)) or sha256_of(Path(path)), stamp))
    return files


def _place(path: str) -> str:
    return hashlib.sha256(os.fsencode(os.path.relpath(path))).hexdigest()[:16]


def _checksums(files: Sequence[InputFile]) -> list[str]:
    return [file.sha256 for file in files]
