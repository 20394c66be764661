"""Write data/RELEASE.tar.xz, with every format that a release stores, for a tiny synthetic corpus.

Run it with that release's library: PYTHONPATH=CHECKOUT/src python write_fixture.py RELEASE
With a second argument `map`, it writes only the map from `fit`. Never regenerate an archive.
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
# A release may change how the last three words are tokenised, or how they are escaped in tables.
WORDS = [*(f"w{number}" for number in range(127)), "3.5", "=w1+w2", "'=w3"]
# Logs and timings name the machine, figures are large, and none of them is a stored format.
EXCLUDED = {"logs", "timings", "figures", "report.html"}


def write_inputs():
    rng, n_words = np.random.default_rng(0), len(WORDS)
    word_ids = (
        (rng.integers(n_words) + rng.integers(12, size=rng.integers(4, 12))) % n_words
        for _ in range(400)
    )
    lines = [" ".join(WORDS[word] for word in line) for line in word_ids]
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
    angles = np.outer(np.arange(n_words) * 2 * np.pi / n_words, [1, 2])
    vectors = np.hstack([np.sin(angles), np.cos(angles)]).round(3)
    cb.write_vectors(cb.Space(WORDS[5:], vectors[5:]), "mine.txt")
    return [*texts, "years.csv", "mine.txt"]


def write_map():
    """Fit a map, and record the results that this release computes from it."""
    run_countbridge("fit --corpus tiny.txt --vectors mine.txt --out map")
    bridge = cb.load("map")
    induced = bridge.induce("tiny.txt", WORDS[:127])
    results = {
        "words": induced.words,
        "vectors": induced.vectors.astype(float).round(5).tolist(),
        "expected_cosine": induced.table["expected_cosine"].round(5).tolist(),
        "quality": bridge.quality.to_dict("list"),
        "explained": bridge.explain(word="w60")[["context", "share"]].to_dict("list"),
    }
    Path("map.json").write_text(json.dumps(results))
    return ["map", "map.json"]


def write_folders():
    subprocess.run(["./run", "--cores", "2", "all", "levy", "beyond"], check=True)
    run_countbridge("count --corpus tiny.txt --tokenized --min-count 3 --out counted")
    directions = "--near w9 --axis w1,w2:w70"
    run_countbridge(
        f"contrast --corpus years.csv --by year --word w7 w60 {directions} --out contrasted"
    )
    run_countbridge("compare mine.txt mine.txt --out compared")
    return ["results/tiny", "counted", "contrasted", "compared"]


def write_checkpoint_and_relations():
    """Write the formats that a finished workflow run does not leave behind."""
    from countbridge._evaluation.benchmarks import Category, Relations, write_benchmarks
    from countbridge._io import checkpoints

    pairs, votes = [("w0", f"w{word}") for word in range(1, 5)], np.eye(4, dtype=bool)
    choices = np.array([[0, 1, 2, 3]])
    category = Category("1a", [("w5", "w6")], pairs, np.arange(4.0), choices, votes[:1], votes[3:])
    write_benchmarks("relations", [Relations("made_up", [category])])
    checkpoints._MIN_SECONDS = 0
    state = {"state": np.arange(6, dtype=np.float32).reshape(2, 3), "passes": np.array([2])}
    checkpoints.Checkpoint(Path("checkpoint"), "key").save_if_due(state)
    return ["relations", "checkpoint"]


def run_countbridge(arguments):
    subprocess.run([sys.executable, "-m", "countbridge", *arguments.split()], check=True)


def filter_entry(entry):
    """Remove the owner from a tar entry, or return None to exclude the entry."""
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    is_excluded = entry.name.startswith("results") and EXCLUDED & set(Path(entry.name).parts)
    return None if is_excluded else entry


def main(release, part="all"):
    archive = Path(__file__).resolve().with_name("data") / f"{release}.tar.xz"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        run_countbridge("init .")
        names = write_inputs() + write_map()
        if part != "map":
            names += write_checkpoint_and_relations() + write_folders()
        with tarfile.open(archive, "x:xz") as tar:
            for name in names:
                tar.add(name, filter=filter_entry)


if __name__ == "__main__":
    main(*sys.argv[1:])
