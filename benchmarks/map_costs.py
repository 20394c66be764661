"""What a map costs: its size and `fit`'s memory beside a git revision's, and `--extend`.

The vectors are nltk_data's sample of Google News, and the text is by default its Reuters stories.
For `--extend`, generated rows bring the vectors to 2 million. It needs Linux, git and 5 GB of disk.
"""

import argparse
import tempfile
from pathlib import Path

import _common
import numpy as np

import countbridge as cb

EXTENDED_WORDS = 2_000_000


def fit_cost(source: Path, corpus: Path, vectors: Path, out: Path) -> dict[str, float]:
    costs = _common.cost(source, "fit", "--corpus", corpus, "--vectors", vectors, "--out", out)
    return costs | {"map_mb": sum(file.stat().st_size for file in out.iterdir()) / 1e6}


def write_filled(vectors: Path, out: Path) -> float:
    """Returns the size of the vectors, in MB."""
    real = cb.read_vectors(vectors)
    filled = np.random.default_rng(0).standard_normal((EXTENDED_WORDS, 300), np.float32)
    filled[: len(real)] = real.vectors
    words = real.words + [f"filler_{row}" for row in range(len(real), EXTENDED_WORDS)]
    cb.write_vectors(cb.Space(words, filled), out)
    return filled.nbytes / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--peer", default="HEAD", help="a git revision")
    arguments = parser.parse_args()
    ours, vectors = _common.ROOT / "src", arguments.nltk_data / _common.NEWS_VECTORS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _common.unpack(arguments.peer, folder)
        stories, few = folder / "reuters.txt", folder / "few.txt"
        lines = _common.reuters(arguments.nltk_data)
        stories.write_text("\n".join(lines), "utf-8")
        few.write_text("\n".join(lines[:100]), "utf-8")
        corpus, costs = arguments.corpus or stories, {}
        for label, source in {arguments.peer: folder / "src", "ours": ours}.items():
            fit_cost(source, few, vectors, folder / f"warm_{label}")  # fills the cache of numba
            costs[label] = fit_cost(source, corpus, vectors, folder / label)
        costs["ratio"] = {
            key: costs["ours"][key] / old for key, old in costs[arguments.peer].items()
        }
        _common.show([{"fit": label, **row} for label, row in costs.items()])

        size = write_filled(vectors, folder / "old.bin")
        extended = _common.cost(
            *(ours, "induce", folder / "ours", "--corpus", corpus, "--new-words"),
            *("--extend", folder / "old.bin", "--out", folder / "all.bin"),
        )
        _common.show([{"vectors_mb": size, **extended, "ratio": extended["peak_mb"] / size}])


if __name__ == "__main__":
    main()
