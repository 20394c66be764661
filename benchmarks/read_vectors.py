"""Loading generated 300-dimensional vectors: countbridge beside gensim."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from _common import parser, show, timed
from gensim.models import KeyedVectors

import countbridge as cb


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--words", type=int, default=30_000)
    words = [f"w{row}" for row in range(arguments.parse_args().words)]
    values = np.random.default_rng(0).normal(0, 0.3, (len(words), 300))
    rows = []
    for name, decimals in (("6-decimals.txt", 6), ("all-digits.txt", 15), ("binary.bin", 15)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            cb.write_vectors(cb.Space(words, values.round(decimals)), path)
            ours, space = timed(partial(cb.read_vectors, path), repeats=3)
            load = partial(KeyedVectors.load_word2vec_format, path, binary=path.suffix == ".bin")
            theirs, peer = timed(load, repeats=3)
        row = {"file": name, "seconds": ours, "gensim": theirs, "speedup": theirs / ours}
        rows.append({**row, "identical": np.array_equal(space.vectors, peer.vectors)})
    show(rows)


if __name__ == "__main__":
    main()
