"""Measure map size and the cost of `fit` against a git revision, and the cost of `--extend`.

The vectors are nltk_data's sample of Google News, and the default corpus is its Reuters stories.
For `--extend`, the vectors are padded to 2 million with random rows. Requires Linux, git and 5 GB
of disk space.
"""

import argparse
import tempfile
from pathlib import Path

import _common
import numpy as np

import countbridge as cb

EXTENDED_WORDS = 2_000_000


def measure_fit(source: Path, corpus: Path, vectors: Path, out: Path) -> dict[str, float]:
    costs = _common.measure_command(
        source, "fit", "--corpus", corpus, "--vectors", vectors, "--out", out
    )
    return costs | {"map_mb": sum(file.stat().st_size for file in out.iterdir()) / 1e6}


def write_padded_vectors(vectors: Path, out: Path) -> float:
    """Write the vectors padded with random rows, and return their size in MB."""
    real = cb.read_vectors(vectors)
    padded = np.random.default_rng(0).standard_normal((EXTENDED_WORDS, 300), np.float32)
    padded[: len(real)] = real.vectors
    words = real.words + [f"filler_{row}" for row in range(len(real), EXTENDED_WORDS)]
    cb.write_vectors(cb.Space(words, padded), out)
    return padded.nbytes / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--peer", default="HEAD", help="the git revision to compare with")
    arguments = parser.parse_args()
    ours, vectors = _common.ROOT / "src", arguments.nltk_data / _common.NEWS_VECTORS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _common.extract_revision(arguments.peer, folder)
        stories, warm_up_corpus = folder / "reuters.txt", folder / "few.txt"
        lines = _common.reuters(arguments.nltk_data)
        stories.write_text("\n".join(lines), "utf-8")
        warm_up_corpus.write_text("\n".join(lines[:100]), "utf-8")
        corpus, costs = arguments.corpus or stories, {}
        for label, source in {arguments.peer: folder / "src", "ours": ours}.items():
            # Warm up numba's cache.
            measure_fit(source, warm_up_corpus, vectors, folder / f"warm_{label}")
            costs[label] = measure_fit(source, corpus, vectors, folder / label)
        costs["ratio"] = {
            key: costs["ours"][key] / old for key, old in costs[arguments.peer].items()
        }
        _common.print_table([{"fit": label, **row} for label, row in costs.items()])

        size_mb = write_padded_vectors(vectors, folder / "old.bin")
        extended = _common.measure_command(
            *(ours, "induce", folder / "ours", "--corpus", corpus, "--new-words"),
            *("--extend", folder / "old.bin", "--out", folder / "all.bin"),
        )
        _common.print_table(
            [{"vectors_mb": size_mb, **extended, "ratio": extended["peak_mb"] / size_mb}]
        )


if __name__ == "__main__":
    main()
