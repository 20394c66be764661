"""How coherent independent components are, against raw dimensions, and how stable.

A list is the ten top words that the judge knows. Its coherence is their mean cosine in the judge,
nltk_data's sample of the Google News vectors, once those are centred. A component returns if one
from another seed correlates with it at 0.9 or more. The spaces are SGNS and SVD, trained on the
default corpus, and those named with --vectors.
"""

from pathlib import Path

import _common
import numpy as np

import countbridge as cb
from countbridge._native.matrices import unit_rows
from countbridge._spaces.ica import FITTED_WORDS

TOP, RETURNS = 10, 0.9


def coherence(values: np.ndarray, words: list[str], judge: cb.Space) -> float:
    """Average over the columns of `values`, which has a row for each word."""
    rows = [row for row, word in enumerate(words[:FITTED_WORDS]) if word in judge]
    vectors = np.array([judge[words[row]] for row in rows])
    sums = vectors[np.argpartition(-values[rows], TOP, axis=0)[:TOP]].sum(axis=0)
    return float((np.sum(sums**2, axis=1).mean() - TOP) / (TOP * (TOP - 1)))


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--vectors", type=Path, nargs="*", default=[])
    arguments = parser.parse_args()
    news = cb.read_vectors(arguments.nltk_data / _common.NEWS_VECTORS)
    units = unit_rows(news.vectors)
    judge = cb.Space(news.words, unit_rows(units - units.mean(axis=0)))
    spaces = {
        name: cb.train(arguments.corpus, model=name, min_count=10) for name in ("sgns", "svd")
    }
    spaces |= {path.name: cb.read_vectors(path) for path in arguments.vectors}
    rows = []
    for name, space in spaces.items():
        first, second = (space.components(seed=seed).space.vectors for seed in (0, 1))
        random = np.random.default_rng(0).random(first.shape)
        scores = {
            kind: coherence(values, space.words, judge)
            for kind, values in {"random": random, "raw": space.vectors, "ica": first}.items()
        }
        fitted = first[:FITTED_WORDS]
        correlations = fitted.T @ second[:FITTED_WORDS] / len(fitted)
        returning = int(np.sum(correlations.max(axis=1) >= RETURNS))
        ratio = scores["ica"] / scores["raw"]
        rows.append(
            {"space": name, **scores, "ratio": ratio, "return": returning, "of": len(first.T)}
        )
    _common.show(rows)


if __name__ == "__main__":
    main()
