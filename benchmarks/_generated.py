"""Generated Zipfian data, for measuring time and memory. It is not language."""

from pathlib import Path

import numpy as np
from scipy import sparse

_LINE = 30
_HEAD = 8000  # ranks past this fall off faster, as in English; so the vocabulary keeps growing
_TYPES = 5_000_000


def write_zipfian_text(path: Path, tokens: int, names: list[str], seed: int = 0) -> None:
    """Independent draws. `names` are given to some frequent ranks, so that benchmarks apply."""
    ranks = np.arange(1, _TYPES + 1)
    weights = 1 / ranks / (1 + ranks / _HEAD) ** 0.8
    cumulative = np.cumsum(weights / weights.sum())
    words = np.array([f"w{rank}" for rank in ranks], dtype=object)
    words[100 : 100 + 2 * len(names) : 2] = names
    random = np.random.default_rng(seed)
    with path.open("w") as file:
        for start in range(0, tokens, _LINE * 50_000):
            lines = min(50_000, (tokens - start) // _LINE)
            drawn = np.searchsorted(cumulative[:-1], random.random((lines, _LINE)))
            file.writelines(" ".join(line) + "\n" for line in words[drawn].tolist())


def zipfian_matrix(rows: int, columns: int, nonzeros: int, seed: int = 0) -> sparse.csr_array:
    """LOG-like rows whose lengths, and whose columns' frequencies, both fall with rank."""
    random = np.random.default_rng(seed)
    shares = np.arange(1, rows + 1) ** -0.7
    draws = np.minimum(columns, np.ceil(1.6 * nonzeros * shares / shares.sum())).astype(np.int64)
    indices, values = [], []
    for count in draws:
        drawn = (columns * random.random(count) ** 4).astype(np.int32)
        distinct, times = np.unique(drawn, return_counts=True)
        indices.append(distinct)
        values.append(np.log1p(times, dtype=np.float32))
    indptr = np.cumsum([0, *map(len, indices)]).astype(np.int32)
    return sparse.csr_array(
        (np.concatenate(values), np.concatenate(indices), indptr), (rows, columns)
    )
