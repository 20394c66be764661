"""Writes data/RELEASE.tar.xz: all that a release stores, for a tiny corpus of made-up words.

Run it with that release's library: PYTHONPATH=CHECKOUT/src python write_fixture.py RELEASE
This copy names the modules of 37a0f90. Never write an existing archive again.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

CONFIG = """\
corpus: tiny.txt
min_count: 3
dimensions: 4
sources: [log]
targets: [sgns, glove]
fit: {l2: [1e-2, 1e-3], passes: [1, 2], curve_passes: 2}
benchmarks: [pairs.txt, analogies.txt]
wordnet: false
groups: {first: [w1, w2, w3], second: [w4, w5, w6]}
levy: {methods: [ppmi, svd], vary: [eig], sub_threshold: 0.01, part: 1, map_columns: 2}
"""
# Logs and timings name the machine, figures are large, and none of them is a stored format.
LEFT_OUT = {"logs", "timings", "figures", "report.html"}


def write_inputs(folder):
    random = np.random.default_rng(0)
    lines = (
        (random.integers(60) + random.integers(12, size=random.integers(4, 12))) % 60
        for _ in range(300)
    )
    texts = {
        "config.yaml": CONFIG,
        "tiny.txt": "".join(" ".join(f"w{word}" for word in line) + "\n" for line in lines),
        "pairs.txt": "".join(f"w0 w{word} {12 - word}\n" for word in range(1, 12)),
        "analogies.txt": "".join(f"w{k} w{k + 1} w{k + 4} w{k + 5}\n" for k in range(6)),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return list(texts)


def write_what_a_finished_run_lacks(folder):
    from countbridge._evaluation.items import Category, Relations
    from countbridge._storage import checkpoints
    from countbridge._storage.benchmark_store import write_benchmarks

    pairs, votes = [("w0", f"w{word}") for word in range(1, 5)], np.eye(4, dtype=bool)
    choices = np.array([[0, 1, 2, 3]])
    category = Category("1a", [("w5", "w6")], pairs, np.arange(4.0), choices, votes[:1], votes[3:])
    write_benchmarks(folder / "relations", [Relations("made_up", [category])])
    checkpoints._LEAST_SECONDS = 0
    state = {"state": np.arange(6, dtype=np.float32).reshape(2, 3), "passes": np.array([2])}
    checkpoints.FolderCheckpoint(folder / "checkpoint", "key").offer(state)
    return ["relations", "checkpoint"]


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if LEFT_OUT.intersection(Path(entry.name).parts) else entry


def main(release):
    countbridge = [sys.executable, "-m", "countbridge"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([*countbridge, "init", folder], check=True)
        names = write_inputs(folder) + write_what_a_finished_run_lacks(folder)
        for command in (
            ["./run", "--cores", "2", "all", "levy"],
            [*countbridge, "count", "--corpus", "tiny.txt", "--min-count", "3", "--out", "counted"],
        ):
            subprocess.run(command, cwd=folder, check=True)
        with tarfile.open(Path(__file__).with_name("data") / f"{release}.tar.xz", "x:xz") as tar:
            for name in [*names, "counted", "results/tiny"]:
                tar.add(folder / name, name, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
