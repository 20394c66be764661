"""Compare `align` and `translate` with vecmap on bilingual lexicon induction.

Pass two vector files, sorted by decreasing word frequency, and dictionaries with a source word and
its translation on each line. Top-1 accuracy is the fraction of test words whose best match among
all target words is a listed translation.

With --vecmap FOLDER, vecmap's supervised and semi-supervised modes are also run, and scored with
CSLS over all words. The semi-supervised mode runs without stochastic dictionary induction, which
would take hundreds of iterations.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import _common
import numpy as np

import countbridge as cb
from countbridge._compare.csls import hubness, nearest_by_csls
from countbridge._spaces.nearest import nearest_rows

THREADS = 2
NO_DROPOUT = ["--stochastic_initial", "1", "--stochastic_interval", "1", "--threshold", "1e-4"]


def top1_accuracy(predicted: list[str], test: dict[str, set[str]]) -> float:
    pairs = zip(predicted, test.values(), strict=True)
    return float(np.mean([word in translations for word, translations in pairs]))


def cosine_accuracy(mapped: cb.Space, target: cb.Space, test: dict[str, set[str]]) -> float:
    rows, _ = nearest_rows(np.array([mapped[word] for word in test]), target.vectors, 1)
    return top1_accuracy([target.words[row] for row in rows[:, 0]], test)


def run_countbridge(
    files: list[Path], dictionary: Path, test: dict[str, set[str]]
) -> dict[str, object]:
    def run() -> tuple[object, list[str]]:
        alignment = cb.align(*files, dictionary, threads=THREADS)
        return alignment, list(alignment.translate(test, top=1)["translation"])

    seconds, (alignment, predicted) = _common.timed(run)
    cosine = cosine_accuracy(alignment.space, cb.read_vectors(files[1]), test)
    row = {
        "method": f"ours: {alignment.method}",
        "cosine": cosine,
        "csls": top1_accuracy(predicted, test),
    }
    return row | {"seconds": seconds}


def run_vecmap(
    vecmap_folder: Path, mode: str, files: list[Path], dictionary: Path, test: dict[str, set[str]]
) -> dict[str, object]:
    outputs = [file.with_suffix(".mapped") for file in files]
    command = [
        sys.executable,
        vecmap_folder / "map_embeddings.py",
        f"--{mode}",
        dictionary,
        *NO_DROPOUT,
    ]
    seconds, _ = _common.timed(
        lambda: subprocess.run([*command, *files, *outputs], check=True, capture_output=True)
    )
    source, target = map(cb.read_vectors, outputs)
    queries = np.array([source[word] for word in test])
    target_hubness = hubness(target.vectors, source.vectors, THREADS)
    rows, _ = nearest_by_csls(queries, target.vectors, target_hubness, 1, THREADS)
    csls = top1_accuracy([target.words[row] for row in rows[:, 0]], test)
    cosine = cosine_accuracy(source, target, test)
    return {"method": f"vecmap: {mode}", "cosine": cosine, "csls": csls, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path, nargs=2, help="the source and target vector files")
    parser.add_argument("--train", type=Path, nargs="+", required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--vecmap", type=Path)
    parser.add_argument("--modes", nargs="+", default=["supervised", "semi_supervised"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    source, target = spaces = list(map(cb.read_vectors, arguments.vectors))
    test = defaultdict(set)
    for word, translation in map(str.split, arguments.test.read_text("utf-8").splitlines()):
        if word in source and translation in target:
            test[word].add(translation)
    print(f"{len(test):,} test words, among {len(target):,}")
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "source.txt"), Path(folder, "target.txt")]  # vecmap reads only text
        for space, file in zip(spaces, files, strict=True):
            cb.write_vectors(space, file)
        for dictionary in arguments.train:
            rows = [run_countbridge(files, dictionary, test)]
            for mode in arguments.modes if arguments.vecmap else ():
                rows.append(run_vecmap(arguments.vecmap, mode, files, dictionary, test))
            _common.print_table([{"dictionary": dictionary.name} | row for row in rows])


if __name__ == "__main__":
    main()
