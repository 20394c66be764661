"""The guard on stages.py: a stage's output may not change while its version stays.

stage_statistics.json has a few statistics of each output on a tiny corpus. After you raise a
version, record them again with: RECORD_STAGES=1 ./run test -m workflow -k stage_statistics
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from countbridge._workflow.stages import STAGES, stage_of

pytestmark = pytest.mark.workflow

RECORD = Path(__file__).with_name("stage_statistics.json")
TOLERANCE = 2e-3  # for other processors' rounding
UNSTABLE = {"tables/group_components.tsv"}  # on so few words, FastICA magnifies that rounding


def values_in(path):
    if path.is_dir():
        members = (file for file in sorted(path.glob("[!.]*")) if file.name != "meta.json")
        return np.concatenate(list(map(values_in, members)))
    if path.suffix == ".npy":
        return np.array(np.load(path).tolist(), float).ravel()  # also of records
    if path.suffix == ".tsv":
        return (
            pd.read_csv(path, sep="\t", quoting=3).select_dtypes("number").to_numpy(float).ravel()
        )
    return np.array([len(re.sub(r"data:image/[^\"]+", "", path.read_text()).split())], float)


def statistics(path):
    """The number of values, their mean size, and a mean that also depends on their order."""
    sizes = np.arcsinh(np.abs(np.nan_to_num(values_in(path), posinf=0, neginf=0)))
    weighted = sizes * (np.arange(len(sizes)) % 7)
    return [
        len(sizes),
        *(float(f"{each.sum() / max(len(each), 1):.6g}") for each in (sizes, weighted)),
    ]


def measure(results, patterns):
    """Map each stage to the statistics of its outputs."""
    found = {}
    for path in sorted(path for pattern in patterns for path in results.glob(pattern)):
        name = path.relative_to(results).as_posix()
        if name in UNSTABLE:
            continue
        with suppress(KeyError):
            stage, _ = stage_of(name)
            if name.startswith("trained/"):
                backend = json.loads((path / "meta.json").read_text())["meta"]["backend"]
                stage = stage if backend == "native" else backend
            found.setdefault(stage, {})[name] = statistics(path)
    return found


def is_close(found, recorded):
    return found.keys() == recorded.keys() and all(
        found[name] == pytest.approx(recorded[name], rel=TOLERANCE) for name in found
    )


def check(label, found):
    record = json.loads(RECORD.read_text())
    recorded, is_raised = record.setdefault(label, {}), False
    for name in (name for name in STAGES if name in found):
        now = {"version": STAGES[name].version, "outputs": found[name]}
        before = recorded.get(name, now)
        # A stage's output also moves with those that come before it in the table.
        is_raised |= before["version"] != now["version"]
        assert is_raised or is_close(found[name], before["outputs"]), (
            f"the output of the stage `{name}` has changed: raise its version in stages.py",
            found[name],
        )
        if is_raised or name not in recorded:
            assert os.environ.get("RECORD_STAGES"), f"record `{name}` again: see {__file__}"
            recorded[name] = now
    assert recorded.keys() == found.keys()
    if os.environ.get("RECORD_STAGES"):
        text = re.sub(
            r"\[[^][]*\]", lambda row: json.dumps(json.loads(row[0])), json.dumps(record, indent=1)
        )
        RECORD.write_text(f"{text}\n")


def test_stage_statistics_of_the_three_studies(tiny):
    tiny.configure(levy={"vary": [], "part": 1, "sub_threshold": 1e-2, "map_columns": 4})
    tiny.run("levy", "beyond", *(f"results/lee_e/explicit/win5/{name}" for name in ("raw", "log")))
    check("studies", measure(tiny.results, ["*", "*/*", "*/*/*", "pairs/*/*/**/*"]))


def test_stage_statistics_of_a_share_native_cbow_and_a_file(tiny, write_vectors):
    write_vectors(tiny.folder / "own.bin", seed=0)
    tiny.configure(corpus_share=0.8, training={"backend": "native"}, targets=["cbow", "own.bin"])
    tiny.run("results/lee_e/trained/cbow", "results/lee_e/vectors/own")
    check("options", measure(tiny.results, ["drafts/share", "trained/cbow", "vectors/own"]))


@pytest.mark.slow
def test_stage_statistics_of_what_needs_more_software_or_time(copy):
    copy.configure(sources=["log"], benchmarks=["ws"], wordnet=True, sweep={"window": [5]})
    copy.run("all", "results/quick/corpus.txt")
    outputs = ["trained/glove", "wordnet.tsv", "pairs/log/sgns/curve.tsv", "tables/sweep*.tsv"]
    corpus = measure(copy.results.with_name("quick"), ["corpus.txt"])
    check("slow", corpus | measure(copy.results, outputs))


def test_every_stage_has_statistics():
    record = json.loads(RECORD.read_text())
    assert {stage for stages in record.values() for stage in stages} == set(STAGES)


def test_the_guard_notices_doubled_and_reordered_values(tmp_path):
    values = np.random.default_rng(0).normal(size=(50, 4))
    for name, array in {"same": values, "doubled": 2 * values, "turned": values[::-1]}.items():
        np.save(tmp_path / f"{name}.npy", array)
    same, *others = (
        {"x": statistics(tmp_path / f"{name}.npy")} for name in ("same", "doubled", "turned")
    )
    assert is_close(same, same)
    assert not any(is_close(same, other) for other in others)
