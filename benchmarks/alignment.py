"""Compare `align` with scipy's orthogonal Procrustes and numpy's least squares, on real spaces.

One space is nltk_data's sample of the Google News vectors. The others are trained on the default
corpus, or passed with --vectors. 2,000 shared words are held out from every method. Top-1 accuracy
is the fraction of them whose true vector is the nearest to the mapped one, among all target words.

For a second table, the held-out words are removed from the target and added back with `extend`.
Crowding is the fraction of added words among an added word's ten nearest neighbours.
"""

from itertools import permutations
from pathlib import Path

import _common
import numpy as np
from scipy.linalg import orthogonal_procrustes

import countbridge as cb
from countbridge._spaces.nearest import nearest_rows, neighbour_ranks
from countbridge._spaces.space import word_rows

N_HELD_OUT = 2000


def score_alignment(source: cb.Space, target: cb.Space, n_pairs: int | None) -> dict[str, object]:
    """Return each method's top-1 accuracy, trained on `n_pairs` pairs (None means all)."""
    shared = np.random.default_rng(0).permutation([w for w in source.words if w in target]).tolist()
    held_out, train = shared[:N_HELD_OUT], shared[N_HELD_OUT:][:n_pairs]
    left, right, queries = (
        np.array([space[word] for word in words])
        for space, words in ((source, train), (target, train), (source, held_out))
    )
    alignment = cb.align(source, target, zip(train, train, strict=True))
    width = max(left.shape[1], right.shape[1])  # scipy requires equal dimensions
    padded = (np.pad(side, [(0, 0), (0, width - side.shape[1])]) for side in (left, right))
    rotation = orthogonal_procrustes(*padded)[0][: left.shape[1], : right.shape[1]]
    mapped = {
        "ours": alignment.transform(queries),
        "procrustes": queries @ rotation,
        "lstsq": queries @ np.linalg.lstsq(left, right)[0],
    }
    rows = [word_rows(target)[word] for word in held_out]
    top1 = {
        name: np.mean(neighbour_ranks(vectors, target.vectors, rows) == 1)
        for name, vectors in mapped.items()
    }
    reported = alignment.quality.set_index("method")["top1"][alignment.method]
    return {"pairs": len(train), "method": alignment.method, "reported": reported, **top1}


def score_extension(source: cb.Space, target: cb.Space) -> list[dict[str, object]]:
    """Score added words by mean reciprocal rank and crowding, with and without residuals."""
    shared = np.random.default_rng(0).permutation([w for w in source.words if w in target]).tolist()
    held_out = set(shared[:N_HELD_OUT])
    words = [word for word in target.words if word not in held_out]
    reduced_target = cb.Space(words, [target[word] for word in words])
    pairs = [(word, word) for word in shared[N_HELD_OUT:]]
    alignment = cb.align(
        cb.Space(shared, [source[word] for word in shared]), reduced_target, pairs, extend=True
    )
    added = alignment.space.words[len(reduced_target) :]
    variants = {
        "the map alone": alignment.transform([source[word] for word in added]),
        "with residuals": alignment.space.vectors[len(reduced_target) :],
        "true vectors": np.array([target[word] for word in added]),
    }
    rows, true_rows = [], [word_rows(target)[word] for word in added]
    for name, vectors in variants.items():
        nearest, _ = nearest_rows(vectors, np.vstack([reduced_target.vectors, vectors]), 11)
        mrr = np.mean(1 / neighbour_ranks(vectors, target.vectors, true_rows))
        rows.append(
            {"added": name, "mrr": mrr, "crowding": np.mean(nearest[:, 1:] >= len(reduced_target))}
        )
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
        spaces = [(name, other), ("news", news)]
        for (source_name, source), (target_name, target) in permutations(spaces):
            for n_pairs in (None, 500):
                scores = score_alignment(source, target, n_pairs)
                rows.append({"from": source_name, "to": target_name, **scores})
    _common.print_table(rows)
    _common.print_table(
        [{"from": name} | row for name in others for row in score_extension(others[name], news)]
    )


if __name__ == "__main__":
    main()
