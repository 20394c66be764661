"""Measure the coherence and stability of independent components, compared with raw dimensions.

The coherence of an axis is the mean pairwise cosine of its top ten words in a reference space:
nltk_data's sample of the Google News vectors, centred. Words missing from the reference are
skipped. A component is stable if a run with another seed has one that correlates with it at 0.9 or
more. The spaces are SGNS and SVD, trained on the default corpus, and any passed with --vectors.
"""

from pathlib import Path

import _common
import numpy as np

import countbridge as cb
from countbridge._native.matrices import unit_rows
from countbridge._spaces.ica import MAX_FIT_WORDS

N_TOP, MIN_STABLE_CORRELATION = 10, 0.9


def coherence(values: np.ndarray, words: list[str], reference: cb.Space) -> float:
    """Return the mean coherence of the columns of `values`, which has one row per word."""
    rows = [row for row, word in enumerate(words[:MAX_FIT_WORDS]) if word in reference]
    vectors = np.array([reference[words[row]] for row in rows])
    sums = vectors[np.argpartition(-values[rows], N_TOP, axis=0)[:N_TOP]].sum(axis=0)
    return float((np.sum(sums**2, axis=1).mean() - N_TOP) / (N_TOP * (N_TOP - 1)))


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--vectors", type=Path, nargs="*", default=[])
    arguments = parser.parse_args()
    news = cb.read_vectors(arguments.nltk_data / _common.NEWS_VECTORS)
    normalized = unit_rows(news.vectors)
    reference = cb.Space(news.words, unit_rows(normalized - normalized.mean(axis=0)))
    spaces = {
        name: cb.train(arguments.corpus, model=name, min_count=10) for name in ("sgns", "svd")
    }
    spaces |= {path.name: cb.read_vectors(path) for path in arguments.vectors}
    rows = []
    for name, space in spaces.items():
        first, second = (space.components(seed=seed).space.vectors for seed in (0, 1))
        random_values = np.random.default_rng(0).random(first.shape)
        axes = {"random": random_values, "raw": space.vectors, "ica": first}
        scores = {kind: coherence(values, space.words, reference) for kind, values in axes.items()}
        fitted = first[:MAX_FIT_WORDS]
        correlations = fitted.T @ second[:MAX_FIT_WORDS] / len(fitted)
        n_stable = int(np.sum(correlations.max(axis=1) >= MIN_STABLE_CORRELATION))
        ratio = scores["ica"] / scores["raw"]
        rows.append(
            {
                "space": name,
                **scores,
                "ratio": ratio,
                "stable": n_stable,
                "components": len(first.T),
            }
        )
    _common.print_table(rows)


if __name__ == "__main__":
    main()
