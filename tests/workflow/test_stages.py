"""Check that no stage's output changes unless its version in stages.py is incremented.

stage_statistics.json holds summary statistics of each output on a tiny corpus. After incrementing a
version, update it with: RECORD_STAGES=1 ./run test -m workflow -k stage_statistics
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from countbridge._workflow.stages import STAGES, find_stage

pytestmark = pytest.mark.workflow

RECORD = Path(__file__).with_name("stage_statistics.json")
TOLERANCE = 2e-3  # allows for rounding differences between processors
UNSTABLE = {"tables/group_components.tsv"}  # FastICA amplifies rounding on so few words


def read_values(path):
    """Return an output's numbers as a flat array. For a text file, return its word count."""
    if path.is_dir():
        members = (file for file in sorted(path.glob("[!.]*")) if file.name != "meta.json")
        return np.concatenate(list(map(read_values, members)))
    if path.suffix == ".npy":
        return np.array(np.load(path).tolist(), float).ravel()  # also flattens structured arrays
    if path.suffix == ".tsv":
        return (
            pd.read_csv(path, sep="\t", quoting=3).select_dtypes("number").to_numpy(float).ravel()
        )
    return np.array([len(re.sub(r"data:image/[^\"]+", "", path.read_text()).split())], float)


def statistics(path):
    """Return the number of values, their mean arcsinh magnitude, and an order-dependent mean."""
    magnitudes = np.arcsinh(np.abs(np.nan_to_num(read_values(path), posinf=0, neginf=0)))
    weighted = magnitudes * (np.arange(len(magnitudes)) % 7)
    return [
        len(magnitudes),
        *(float(f"{series.sum() / max(len(series), 1):.6g}") for series in (magnitudes, weighted)),
    ]


def measure(results, patterns):
    """Map each stage to the statistics of its outputs."""
    measured = {}
    for path in sorted(path for pattern in patterns for path in results.glob(pattern)):
        name = path.relative_to(results).as_posix()
        if name in UNSTABLE:
            continue
        with suppress(KeyError):
            stage, _ = find_stage(name)
            if name.startswith("trained/"):
                backend = json.loads((path / "meta.json").read_text())["meta"]["backend"]
                stage = stage if backend == "native" else backend
            measured.setdefault(stage, {})[name] = statistics(path)
    return measured


def is_close(measured, recorded):
    return measured.keys() == recorded.keys() and all(
        measured[name] == pytest.approx(recorded[name], rel=TOLERANCE) for name in measured
    )


def check_statistics(label, measured):
    """Compare statistics with the recorded ones, and update the record if RECORD_STAGES is set."""
    record = json.loads(RECORD.read_text())
    recorded, version_changed = record.setdefault(label, {}), False
    for name in (name for name in STAGES if name in measured):
        current = {"version": STAGES[name].version, "outputs": measured[name]}
        before = recorded.get(name, current)
        # A new version may also change the output of any later stage in STAGES.
        version_changed |= before["version"] != current["version"]
        assert version_changed or is_close(measured[name], before["outputs"]), (
            f"the output of the stage `{name}` has changed: increment its version in stages.py",
            measured[name],
        )
        if version_changed or name not in recorded:
            assert os.environ.get("RECORD_STAGES"), f"record `{name}` again: see {__file__}"
            recorded[name] = current
    assert recorded.keys() == measured.keys()
    if os.environ.get("RECORD_STAGES"):
        text = re.sub(
            r"\[[^][]*\]", lambda row: json.dumps(json.loads(row[0])), json.dumps(record, indent=1)
        )
        RECORD.write_text(f"{text}\n")


def test_stage_statistics_of_three_studies(pair_copy):
    pair_copy.configure(levy={"vary": [], "part": 1, "sub_threshold": 1e-2, "map_columns": 4})
    pair_copy.run(
        "levy", "beyond", *(f"results/lee_e/explicit/win5/{name}" for name in ("raw", "log"))
    )
    check_statistics("studies", measure(pair_copy.results, ["*", "*/*", "*/*/*", "pairs/*/*/**/*"]))


def test_stage_statistics_of_sampling_native_cbow_and_import(pair_copy, write_vectors):
    write_vectors(pair_copy.folder / "own.bin", seed=0)
    pair_copy.configure(
        corpus_share=0.8, training={"backend": "native"}, targets=["cbow", "own.bin"]
    )
    pair_copy.run("results/lee_e/trained/cbow", "results/lee_e/vectors/own")
    check_statistics(
        "options", measure(pair_copy.results, ["drafts/share", "trained/cbow", "vectors/own"])
    )


@pytest.mark.slow
def test_stage_statistics_of_slow_stages(study_copy):
    study_copy.configure(sources=["log"], benchmarks=["ws"], wordnet=True, sweep={"window": [5]})
    study_copy.run("all", "results/quick/corpus.txt")
    outputs = ["trained/glove", "wordnet.tsv", "pairs/log/sgns/curve.tsv", "tables/sweep*.tsv"]
    corpus = measure(study_copy.results.with_name("quick"), ["corpus.txt"])
    check_statistics("slow", corpus | measure(study_copy.results, outputs))


def test_every_stage_has_statistics():
    record = json.loads(RECORD.read_text())
    assert {stage for stages in record.values() for stage in stages} == set(STAGES)


def test_statistics_detect_scaled_and_reordered_values(tmp_path):
    values = np.random.default_rng(0).normal(size=(50, 4))
    for name, array in {"same": values, "doubled": 2 * values, "reversed": values[::-1]}.items():
        np.save(tmp_path / f"{name}.npy", array)
    same, *others = (
        {"x": statistics(tmp_path / f"{name}.npy")} for name in ("same", "doubled", "reversed")
    )
    assert is_close(same, same)
    assert not any(is_close(same, other) for other in others)
