"""Writes data/RELEASE.tar.xz: all that a release stores, for a tiny corpus of made-up words.

Run it with that release's library: PYTHONPATH=CHECKOUT/src python write_fixture.py RELEASE
With a further argument `map`, it writes the map of `fit` alone. Never write an archive again.
"""

import csv
import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import countbridge as cb

CONFIG = """\
corpus: tiny.txt
text: {tokenized: true}
min_count: 3
dimensions: 4
seeds: [0, 1]
sources: [log]
targets: [sgns, glove, mine.txt]
fit: {l2: [1e-2, 1e-3], passes: [1, 2], curve_passes: 2}
benchmarks: [pairs.txt, analogies.txt]
wordnet: false
groups: {first: [w1, w2, w3], second: [w4, w5, w6]}
levy: {methods: [ppmi, svd], vary: [eig], sub_threshold: 0.01, part: 1, map_columns: 2}
"""
# A release may change how the last three are cut, or how they stand in tables.
WORDS = [*(f"w{number}" for number in range(127)), "3.5", "=w1+w2", "'=w3"]
# Logs and timings name the machine, figures are large, and none of them is a stored format.
LEFT_OUT = {"logs", "timings", "figures", "report.html"}


def write_inputs():
    random, size = np.random.default_rng(0), len(WORDS)
    draws = (
        (random.integers(size) + random.integers(12, size=random.integers(4, 12))) % size
        for _ in range(400)
    )
    lines = [" ".join(WORDS[word] for word in line) for line in draws]
    texts = {
        "config.yaml": CONFIG,
        "tiny.txt": "".join(f"{line}\n" for line in lines),
        "pairs.txt": "".join(f"w0 w{word} {12 - word}\n" for word in range(1, 12)),
        "analogies.txt": "".join(f"w{k} w{k + 1} w{k + 4} w{k + 5}\n" for k in range(6)),
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    with open("years.csv", "w", newline="") as file:
        rows = ((1990 + number % 20, line) for number, line in enumerate(lines))
        csv.writer(file).writerows([("year", "text"), *rows])
    angles = np.outer(np.arange(size) * 2 * np.pi / size, [1, 2])
    vectors = np.hstack([np.sin(angles), np.cos(angles)]).round(3)
    cb.write_vectors(cb.Space(WORDS[5:], vectors[5:]), "mine.txt")
    return [*texts, "years.csv", "mine.txt"]


def write_map():
    """A map, and what its own release made of it."""
    countbridge("fit --corpus tiny.txt --vectors mine.txt --out map")
    bridge = cb.load("map")
    induced = bridge.induce("tiny.txt", WORDS[:127])
    answers = {
        "words": induced.words,
        "vectors": induced.vectors.astype(float).round(5).tolist(),
        "expected_cosine": induced.table["expected_cosine"].round(5).tolist(),
        "quality": bridge.quality.to_dict("list"),
        "explained": bridge.explain(word="w60")[["context", "share"]].to_dict("list"),
    }
    Path("map.json").write_text(json.dumps(answers))
    return ["map", "map.json"]


def write_folders():
    subprocess.run(["./run", "--cores", "2", "all", "levy", "beyond"], check=True)
    countbridge("count --corpus tiny.txt --tokenized --min-count 3 --out counted")
    directions = "--near w9 --axis w1,w2:w70"
    countbridge(
        f"contrast --corpus years.csv --by year --word w7 w60 {directions} --out contrasted"
    )
    countbridge("compare mine.txt mine.txt --out compared")
    return ["results/tiny", "counted", "contrasted", "compared"]


def write_what_a_finished_run_lacks():
    from countbridge._evaluation.benchmarks import Category, Relations, write_benchmarks
    from countbridge._io import checkpoints

    pairs, votes = [("w0", f"w{word}") for word in range(1, 5)], np.eye(4, dtype=bool)
    choices = np.array([[0, 1, 2, 3]])
    category = Category("1a", [("w5", "w6")], pairs, np.arange(4.0), choices, votes[:1], votes[3:])
    write_benchmarks("relations", [Relations("made_up", [category])])
    checkpoints._MIN_SECONDS = 0
    state = {"state": np.arange(6, dtype=np.float32).reshape(2, 3), "passes": np.array([2])}
    checkpoints.Checkpoint(Path("checkpoint"), "key").offer(state)
    return ["relations", "checkpoint"]


def countbridge(arguments):
    subprocess.run([sys.executable, "-m", "countbridge", *arguments.split()], check=True)


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    is_left_out = entry.name.startswith("results") and LEFT_OUT & set(Path(entry.name).parts)
    return None if is_left_out else entry


def main(release, part="all"):
    archive = Path(__file__).resolve().with_name("data") / f"{release}.tar.xz"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        countbridge("init .")
        names = write_inputs() + write_map()
        if part != "map":
            names += write_what_a_finished_run_lacks() + write_folders()
        with tarfile.open(archive, "x:xz") as tar:
            for name in names:
                tar.add(name, filter=anonymous)


if __name__ == "__main__":
    main(*sys.argv[1:])
