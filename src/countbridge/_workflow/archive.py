"""Archive existing results before a run with different settings overwrites them.

Tables, figures, reports and provenance are copied to the subfolder `earlier/` of the results
folder. Models and intermediate files are not archived.

The results may come from a *sweep*, which repeats the Bollegala study for each combination of the
values under the config key `sweep`. Each combination has its own results under `runs/`, and the
sweep's summary compares the combinations.
"""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from countbridge._config import SECTIONS, Config, redacted_config_values
from countbridge._errors import CountbridgeError
from countbridge._io.atomic import atomic_folder
from countbridge._text.files import builtin_corpus_name
from countbridge._workflow.console import print_lines
from countbridge._workflow.inputs import Inputs, benchmark_checksums
from countbridge._workflow.settings import (
    SETTINGS_FILE,
    InputChecksums,
    InputFile,
    Settings,
    hash_path,
    read_settings,
    write_settings,
)
from countbridge._workflow.stages import STAGES
from countbridge._workflow.sweep import Sweep

_RESULT_PATTERNS = ("tables", "seeds/*/tables", "figures", "*.html", "*provenance.json")
_SWEEP_PATTERNS = ("tables/sweep*", "figures/sweep*", "sweep.html")
# A prefix in a result file's name identifies the study: `levy` for the Levy study, `beyond` for the
# follow-up to the Bollegala study, or `sweep` for a sweep's summary. The study's report is in
# `sections/<prefix>`.
_STUDY_PREFIXES = ("levy", "beyond", "sweep")
# The Bollegala study's files have no prefix, and its report is in `sections/mapping`.
_BOLLEGALA_SECTION = "mapping"
_KEYS_NOT_AFFECTING_RESULTS = {
    *("name", "threads", "require_benchmarks"),
    *("counts.shards", "counts.memory", "fit.shards"),
}


def check_same_corpus(
    results: Path, config: Config, inputs: Inputs, checksums: InputChecksums
) -> None:
    """Raise if the results folder already holds results for a different corpus.

    Unless the config sets `name`, the folder is named after the corpus, so two corpora can collide.
    Two corpora are considered the same if they share a file path or have identical contents.
    """
    has_results = (results / "vocab.tsv").exists() or any(results.glob("runs/**/vocab.tsv"))
    if config.name or builtin_corpus_name(config.corpus) or not has_results:
        return
    previous, corpus = read_settings(results), inputs.corpora[config.corpus]
    if not previous:
        return
    previous_path_hashes = {file.path_hash for file in previous.corpus}
    if previous_path_hashes & set(map(hash_path, corpus)):
        return
    if _sha256_list(previous.corpus) != _sha256_list(checksums.records(corpus)):
        raise CountbridgeError(
            f"{results} holds results for a different corpus with the same name; add --config "
            f"name={results.name}_b to use a new folder, or name={results.name} to reuse this one"
        )


def archive_previous_results(
    results: Path, sweep: Sweep, inputs: Inputs, checksums: InputChecksums
) -> None:
    """Archive the previous results if the settings have changed, and record the new settings."""
    previous, current = read_settings(results), _current_settings(sweep, inputs, checksums)
    changes = _list_changes(previous, current) if previous else ["previous settings unknown"]
    # A change to `sweep` alone affects the sweep's summary, but not each combination's results.
    sweep_only = changes == ["sweep"]
    if changes and (folder := _copy_results(results, previous or current, sweep_only)):
        summary = ", ".join(changes)
        print_lines(
            f"countbridge: settings changed ({summary}); previous results archived in {folder}"
        )
    if previous and (sweep_only or not changes):
        write_settings(results, replace(current, since=previous.since, finished=previous.finished))
    else:
        # Record when the new settings took effect, for comparison with the mtimes of result files.
        # Use the mtime of settings.json, because a file server's clock may differ from ours.
        write_settings(results, current)
        in_effect_since = _mtime(results / SETTINGS_FILE)
        write_settings(results, replace(current, since=in_effect_since, finished=False))


def record_success(results: Path, sweep: Sweep) -> None:
    """Record in settings.json that the run has succeeded."""
    if settings := read_settings(results):
        # Update the benchmarks' checksums, because the run may have downloaded more benchmarks.
        write_settings(
            results, replace(settings, benchmarks=_sorted_benchmark_checksums(sweep), finished=True)
        )


def _current_settings(sweep: Sweep, inputs: Inputs, checksums: InputChecksums) -> Settings:
    user_corpora = {
        corpus: files for corpus, files in inputs.corpora.items() if not builtin_corpus_name(corpus)
    }
    corpus_files = user_corpora.pop(sweep.config.corpus, [])
    benchmarks = dict.fromkeys(path for config in sweep.configs for path in config.benchmark_paths)
    other_files = [*chain(*inputs.vectors.values()), *benchmarks, *chain(*user_corpora.values())]
    return Settings(
        redacted_config_values(sweep.config),
        checksums.records(corpus_files),
        checksums.records(other_files),
        _sorted_benchmark_checksums(sweep),
        {name: stage.version for name, stage in STAGES.items()},
    )


def _sorted_benchmark_checksums(sweep: Sweep) -> list[int]:
    """Return the sorted checksums of the benchmarks that are available on disk."""
    configs = {config.benchmarks: config for config in sweep.configs}.values()
    checksums = (
        checksum for config in configs for checksum in benchmark_checksums(config).values()
    )
    return sorted(set(filter(None, checksums)))


def _list_changes(previous: Settings, current: Settings) -> list[str]:
    """List the differences that can affect results.

    The previous config lacks any key that a newer version of countbridge introduced. Such a key is
    compared with its default value.
    """
    old = _flatten(redacted_config_values(Config())) | _flatten(previous.config)
    new = _flatten(current.config)
    changes = [
        key for key in new if key not in _KEYS_NOT_AFFECTING_RESULTS and new[key] != old[key]
    ]
    if _sha256_list(previous.corpus) != _sha256_list(current.corpus):
        changes.append("corpus text")
    if _sha256_list(previous.other_files) != _sha256_list(current.other_files):
        changes.append("other input files")
    if previous.stages != current.stages:
        changes.append("countbridge version")
    elif previous.benchmarks != current.benchmarks and "benchmarks" not in changes:
        changes.append("available benchmarks")
    return changes


def _flatten(config: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten a config's sections into dotted keys, such as `fit.l2`."""
    values = {key: value for key, value in config.items() if key not in SECTIONS}
    for section in SECTIONS:
        values |= {f"{section}.{key}": value for key, value in config.get(section, {}).items()}
    return values


def _copy_results(results: Path, settings: Settings, sweep_only: bool) -> Path | None:
    """Copy the results to a subfolder of `earlier/`, and return that subfolder.

    Return None if there are no results. The subfolder's name is the time at which the results were
    last modified, so the same results are never archived twice.
    """
    if sweep_only:
        files = _list_results(results, _SWEEP_PATTERNS, settings)
    else:
        roots = [results, *results.glob("runs/**/")]
        files = [file for root in roots for file in _list_results(root, _RESULT_PATTERNS, settings)]
    if not files:
        return None
    newest = datetime.fromtimestamp(max(map(_mtime, files)))
    folder = results / "earlier" / f"{newest:%Y-%m-%d_%H-%M-%S}{'_sweep' * sweep_only}"
    if not folder.exists():
        with atomic_folder(folder) as staging:
            for file in [*files, *results.glob(SETTINGS_FILE)]:
                destination = staging / file.relative_to(results)
                destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, destination)
    return folder


def _list_results(root: Path, patterns: Sequence[str], settings: Settings) -> list[Path]:
    """List the result files under `root` that were produced with these settings.

    The settings took effect at the time `settings.since`. A file is listed if:

    - its study's report was written after that time, so all the study's files are up to date; or
    - the file itself was written after that time, and a run with these settings has succeeded.

    Older files that are left out were already archived when the settings last changed.
    """

    def matches_settings(file: Path) -> bool:
        prefixes = (name for name in _STUDY_PREFIXES if file.name.startswith(name))
        study = next(prefixes, _BOLLEGALA_SECTION)
        has_current_report = _mtime(root / "sections" / study / "meta.json") >= settings.since
        return has_current_report or (settings.finished and _mtime(file) >= settings.since)

    paths = [path for pattern in patterns for path in root.glob(pattern)]
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return list(filter(matches_settings, files))


def _mtime(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0


def _sha256_list(files: Sequence[InputFile]) -> list[str]:
    return [file.sha256 for file in files]
