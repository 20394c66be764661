"""Keep a run's findings in earlier/ before a run with other settings replaces them."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from countbridge._config import SECTIONS, Config, public_values
from countbridge._errors import CountbridgeError
from countbridge._io.atomic import atomic_folder
from countbridge._text.files import known_corpus
from countbridge._workflow.inputs import Inputs, available_benchmarks
from countbridge._workflow.outcome import show
from countbridge._workflow.settings import (
    SETTINGS,
    InputChecksums,
    InputFile,
    Settings,
    place_of,
    read_settings,
    write_settings,
)
from countbridge._workflow.stages import STAGES
from countbridge._workflow.sweep import Sweep

_OF_A_RUN = ("tables", "seeds/*/tables", "figures", "*.html", "*provenance.json")
_OF_THE_SWEEP = ("tables/sweep*", "figures/sweep*", "sweep.html")
_OTHER_STUDIES = ("levy", "beyond", "sweep")  # the names of their files start with these
_CHANGE_NO_FINDING = {
    *("name", "threads", "require_benchmarks"),
    *("counts.shards", "counts.memory", "fit.shards"),
}


def refuse_another_corpus(
    results: Path, config: Config, inputs: Inputs, checksums: InputChecksums
) -> None:
    """Stop a corpus whose default name is that of another's results.

    It is the same corpus if one of its files is where it was, or if its text is unchanged.
    """
    is_used = (results / "vocab.tsv").exists() or any(results.glob("runs/**/vocab.tsv"))
    if config.name or known_corpus(config.corpus) or not is_used:
        return
    earlier, corpus = read_settings(results), inputs.corpora[config.corpus]
    if not earlier or {file.place for file in earlier.corpus} & set(map(place_of, corpus)):
        return
    if _contents(earlier.corpus) != _contents(checksums.of(corpus)):
        raise CountbridgeError(
            f"{results} holds the results of another corpus of that name; give this one a folder "
            f"of its own, as in --config name={results.name}_b, or name={results.name} to reuse it"
        )


def keep_earlier_findings(
    results: Path, sweep: Sweep, inputs: Inputs, checksums: InputChecksums
) -> None:
    """Copy findings that were made with other settings, and record this run's settings."""
    earlier, now = read_settings(results), _settings(sweep, inputs, checksums)
    changes = _changes(earlier, now) if earlier else ["unknown"]
    # New lists in `sweep` leave each run's own findings as they are.
    only_sweep = changes == ["sweep"]
    if changes and (folder := _copy_findings(results, earlier or now, only_sweep)):
        named = ", ".join(changes)
        show(f"countbridge: the findings of other settings ({named}) are kept in {folder}")
    if earlier and (only_sweep or not changes):
        write_settings(results, replace(now, since=earlier.since, finished=earlier.finished))
    else:
        write_settings(results, now)  # for its date: a cluster's disk has a clock of its own
        since = _modified(results / SETTINGS)
        write_settings(results, replace(now, since=since, finished=False))


def record_success(results: Path, sweep: Sweep) -> None:
    """Mark the recorded settings as those of a run that has ended well."""
    if settings := read_settings(results):
        # The run may have downloaded benchmarks.
        write_settings(results, replace(settings, benchmarks=_benchmarks(sweep), finished=True))


def _settings(sweep: Sweep, inputs: Inputs, checksums: InputChecksums) -> Settings:
    own = {corpus: files for corpus, files in inputs.corpora.items() if not known_corpus(corpus)}
    text = own.pop(sweep.config.corpus, [])
    benchmarks = dict.fromkeys(path for config in sweep.configs for path in config.own_benchmarks)
    others = [*chain(*inputs.vectors.values()), *benchmarks, *chain(*own.values())]
    return Settings(
        public_values(sweep.config),
        checksums.of(text),
        checksums.of(others),
        _benchmarks(sweep),
        {name: stage.version for name, stage in STAGES.items()},
    )


def _benchmarks(sweep: Sweep) -> list[int]:
    configs = {config.benchmarks: config for config in sweep.configs}.values()
    found = (checksum for config in configs for checksum in available_benchmarks(config).values())
    return sorted(set(filter(None, found)))


def _changes(earlier: Settings, now: Settings) -> list[str]:
    """List what differs. A key that did not exist yet had its default."""
    old = _dotted(public_values(Config())) | _dotted(earlier.config)
    new = _dotted(now.config)
    changes = [key for key in new if key not in _CHANGE_NO_FINDING and new[key] != old[key]]
    if _contents(earlier.corpus) != _contents(now.corpus):
        changes.append("the text")
    if _contents(earlier.other_files) != _contents(now.other_files):
        changes.append("other input files")
    if earlier.stages != now.stages:
        changes.append("the version of countbridge")
    elif earlier.benchmarks != now.benchmarks and "benchmarks" not in changes:
        changes.append("the benchmarks at hand")
    return changes


def _dotted(config: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in config.items() if key not in SECTIONS}
    for section in SECTIONS:
        values |= {f"{section}.{key}": value for key, value in config.get(section, {}).items()}
    return values


def _copy_findings(results: Path, settings: Settings, only_sweep: bool) -> Path | None:
    """Copy the findings into a folder that is dated as the newest of them, so none goes twice."""
    if only_sweep:
        files = _findings(results, _OF_THE_SWEEP, settings)
    else:
        runs = [results, *results.glob("runs/**/")]
        files = [file for run in runs for file in _findings(run, _OF_A_RUN, settings)]
    if not files:
        return None
    made = datetime.fromtimestamp(max(map(_modified, files)))
    folder = results / "earlier" / f"{made:%Y-%m-%d_%H-%M-%S}{'_sweep' * only_sweep}"
    if not folder.exists():
        with atomic_folder(folder) as draft:
            for file in [*files, *results.glob(SETTINGS)]:
                copy = draft / file.relative_to(results)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, copy)
    return folder


def _findings(run: Path, patterns: Sequence[str], settings: Settings) -> list[Path]:
    """List the findings that belong to these settings.

    A study that reached its report is whole. Otherwise its older files are an earlier run's, which
    are kept already, and its newer ones count only if their run was not cut short.
    """

    def belongs(file: Path) -> bool:
        study = next((name for name in _OTHER_STUDIES if file.name.startswith(name)), "mapping")
        is_whole = _modified(run / "sections" / study / "meta.json") >= settings.since
        return is_whole or (settings.finished and _modified(file) >= settings.since)

    found = [path for pattern in patterns for path in run.glob(pattern)]
    files = (file for path in found for file in (path, *path.rglob("*")) if file.is_file())
    return list(filter(belongs, files))


def _modified(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0


def _contents(files: Sequence[InputFile]) -> list[str]:
    return [file.sha256 for file in files]
