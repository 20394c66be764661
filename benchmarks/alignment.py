"""`align` against scipy's orthogonal Procrustes and numpy's least squares, on real spaces.

One space is nltk_data's sample of Google News. The others are trained on the default corpus, or
named with --vectors. 2,000 shared words are hidden from every method. Top-1 is the share of them
whose own vector is the nearest to the moved one, among all of the target's words.

A second table removes the hidden words from the target, and has `extend` add them again. Crowding
is the share of added words among an added word's ten nearest neighbours.
"""

from itertools import permutations
from pathlib import Path

import _common
import numpy as np
from scipy.linalg import orthogonal_procrustes

import countbridge as cb
from countbridge._spaces.space import nearest_rows, neighbour_ranks, word_rows

HIDDEN = 2000


def scores(source: cb.Space, target: cb.Space, pairs: int | None) -> dict[str, object]:
    shared = np.random.default_rng(0).permutation([w for w in source.words if w in target]).tolist()
    hidden, known = shared[:HIDDEN], shared[HIDDEN:][:pairs]
    left, right, asked = (
        np.array([space[word] for word in words])
        for space, words in ((source, known), (target, known), (source, hidden))
    )
    found = cb.align(source, target, zip(known, known, strict=True))
    width = max(left.shape[1], right.shape[1])  # scipy wants equal widths
    padded = (np.pad(side, [(0, 0), (0, width - side.shape[1])]) for side in (left, right))
    rotation = orthogonal_procrustes(*padded)[0][: left.shape[1], : right.shape[1]]
    moved = {
        "ours": found.transform(asked),
        "procrustes": asked @ rotation,
        "lstsq": asked @ np.linalg.lstsq(left, right)[0],
    }
    rows = [word_rows(target)[word] for word in hidden]
    top1 = {
        name: np.mean(neighbour_ranks(each, target.vectors, rows) == 1)
        for name, each in moved.items()
    }
    reported = found.quality.set_index("method")["top1"][found.method]
    return {"pairs": len(known), "method": found.method, "reported": reported, **top1}


def extension(source: cb.Space, target: cb.Space) -> list[dict[str, object]]:
    shared = np.random.default_rng(0).permutation([w for w in source.words if w in target]).tolist()
    hidden = set(shared[:HIDDEN])
    words = [word for word in target.words if word not in hidden]
    known = cb.Space(words, [target[word] for word in words])
    pairs = [(word, word) for word in shared[HIDDEN:]]
    found = cb.align(cb.Space(shared, [source[word] for word in shared]), known, pairs, extend=True)
    added = found.space.words[len(known) :]
    versions = {
        "the map alone": found.transform([source[word] for word in added]),
        "with residuals": found.space.vectors[len(known) :],
        "true vectors": np.array([target[word] for word in added]),
    }
    rows, truths = [], [word_rows(target)[word] for word in added]
    for name, vectors in versions.items():
        nearest, _ = nearest_rows(vectors, np.vstack([known.vectors, vectors]), 11)
        mrr = np.mean(1 / neighbour_ranks(vectors, target.vectors, truths))
        rows.append({"added": name, "mrr": mrr, "crowding": np.mean(nearest[:, 1:] >= len(known))})
    return rows


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--vectors", type=Path, nargs="*", default=[])
    arguments = parser.parse_args()
    news = cb.read_vectors(arguments.nltk_data / _common.NEWS_VECTORS)
    others = {"SGNS": cb.train(arguments.corpus, backend="native", min_count=10)}
    others |= {path.name: cb.read_vectors(path) for path in arguments.vectors}
    rows = []
    for name, other in others.items():
        for (first, source), (second, target) in permutations([(name, other), ("news", news)]):
            for pairs in (None, 500):
                rows.append({"from": first, "to": second, **scores(source, target, pairs)})
    _common.show(rows)
    _common.show([{"from": name} | row for name in others for row in extension(others[name], news)])


if __name__ == "__main__":
    main()
