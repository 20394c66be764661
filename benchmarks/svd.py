"""Compare our SVD of the default corpus's PPMI matrix with scipy's `svds` at its defaults.

`svds` can use only one core, so ours is timed both on one core and on --threads. The benchmark
scores are computed on the vectors U·√Σ.
"""

from functools import partial

import _common
import numpy as np
from scipy.sparse.linalg import svds
from threadpoolctl import threadpool_limits

import countbridge as cb
from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.weighting import apply_weighting
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.spec import bollegala_spec
from countbridge._training.svd import truncated_svd


def main() -> None:
    arguments = _common.parser(__doc__).parse_args()
    tokens, spec = tokenize_corpus(arguments.corpus), bollegala_spec("svd", 100)
    vocab = build_vocabulary(tokens, 10)
    matrix, rows = (
        apply_weighting(count_cooccurrences(tokens, vocab, spec.context), 1, spec.weight),
        [],
    )
    for dim in 100, 300:
        seconds, ours = _common.timed(partial(truncated_svd, matrix, dim, 0, arguments.threads), 2)
        one_core_seconds, _ = _common.timed(partial(truncated_svd, matrix, dim))
        with threadpool_limits(1):
            svds_seconds, (left, values, _) = _common.timed(partial(svds, matrix, dim, rng=0))
        results = {
            "svds": (svds_seconds, left, values),
            "ours, one core": (one_core_seconds, ours.words, ours.singular_values),
            "ours": (seconds, ours.words, ours.singular_values),
        }
        for name, (time, words, singular) in results.items():
            scores = _common.score_on_benchmarks(cb.Space(vocab.words, words * np.sqrt(singular)))
            speed = {"seconds": time, "speed-up": svds_seconds / time}
            rows.append(
                {
                    "dim": dim,
                    "method": name,
                    **speed,
                    "min singular value": singular.min(),
                    **scores,
                }
            )
    _common.print_table(rows)


if __name__ == "__main__":
    main()
