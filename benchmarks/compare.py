"""The cost of `compare` on generated vectors: as the words grow, and beside least squares."""

import argparse
from functools import partial

import numpy as np
from _common import show, timed

import countbridge as cb

WIDE = 1536


def related_spaces(words: int, width: int) -> tuple[cb.Space, cb.Space]:
    """The second is a noisy linear map of the first. Variance falls with the dimension."""
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    names = [f"w{row}" for row in range(words)]
    first = normal((words, width)) / np.sqrt(np.arange(1, width + 1, dtype=np.float32))
    return cb.Space(names, first), cb.Space(
        names, first @ normal((width, width)) + normal(first.shape)
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    cb.compare(*related_spaces(100, 10))  # loads all that it needs
    sizes = 4_000, 40_000, 400_000
    times = [timed(partial(cb.compare, *related_spaces(words, 300)))[0] for words in sizes]
    growths = np.append(np.nan, np.divide(times[1:], times[:-1]))
    show(
        [
            {"words × 300": words, "seconds": seconds, "growth": growth}
            for words, seconds, growth in zip(sizes, times, growths, strict=True)
        ]
    )
    rows = []
    for words in (5_000, 20_000):
        a, b = related_spaces(words, WIDE)
        ours, _ = timed(partial(cb.compare, a, b))
        peer, _ = timed(partial(np.linalg.lstsq, a.vectors, b.vectors), repeats=2)
        rows.append(
            {f"words × {WIDE}": words, "seconds": ours, "lstsq": peer, "ratio": ours / peer}
        )
    show(rows)


if __name__ == "__main__":
    main()
