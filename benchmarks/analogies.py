"""Google's analogies: countbridge (CosAdd and CosMul) beside gensim (CosAdd alone).

Both read the questions from the file. The vectors are generated unless --vectors names a file.
"""

from pathlib import Path

import numpy as np
from _common import parser, show, timed
from threadpoolctl import threadpool_limits

import countbridge as cb
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.downloads import locate_benchmark


def generated(words: int, width: int) -> cb.Space:
    """Random vectors in which the second words of pairs share an offset from the first."""
    benchmark = load_benchmark("google")
    names = sorted(benchmark.words) + [f"w{row}" for row in range(words - len(benchmark.words))]
    vectors = np.random.default_rng(0).normal(size=(words, width))
    row = {name: position for position, name in enumerate(names)}
    for first, second in sorted({question[:2] for question in benchmark.questions}):
        vectors[row[second]] += 0.5 * vectors[row[first]] + 0.3
    return cb.Space(names, vectors)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--vectors", type=Path)
    arguments.add_argument("--words", type=int, default=29_000)
    options = arguments.parse_args()
    space = cb.read_vectors(options.vectors) if options.vectors else generated(options.words, 300)
    peer, [questions] = space.to_gensim(), locate_benchmark("google")
    ours, table = timed(lambda: cb.evaluate(space, "google", threads=options.threads), repeats=3)
    with threadpool_limits(options.threads):
        theirs, (accuracy, _) = timed(lambda: peer.evaluate_word_analogies(questions, len(space)))
    row = {"words": len(space), "questions": table.covered[0], "seconds": ours, "gensim": theirs}
    show([{**row, "speedup": theirs / ours, "cosadd": table.score[0], "gensim_cosadd": accuracy}])


if __name__ == "__main__":
    main()
