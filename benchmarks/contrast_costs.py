"""Compare the time and memory of `countbridge contrast` with those of `countbridge count`.

The default corpus is split into 100,000 documents, and the vectors are nltk_data's sample of Google
News. The covariate `half` is random. The covariate `place` separates the corpus's first half from
its second, so nearly every word differs, and the units are blocks. The larger corpus repeats each
text ten times, with its words shuffled so that it is not detected as a duplicate.

The first job runs twice, because it may have to compile kernels. This script needs Linux.
"""

import random
import tempfile
from itertools import chain
from pathlib import Path

import _common
import numpy as np
import pandas as pd

N_DOCUMENTS = 100_000


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    arguments = parser.parse_args()
    documents, rng = _common.split_into_documents(arguments.corpus, N_DOCUMENTS), random.Random(0)
    source, vectors = _common.ROOT / "src", arguments.nltk_data / _common.NEWS_VECTORS
    one_word, all_words = ("--word", "government"), ("--all-words",)
    jobs = {
        1: [("half", one_word), ("half", one_word), ("half", all_words), ("place", all_words)],
        10: [("half", all_words)],
    }
    with tempfile.TemporaryDirectory() as name:
        for n_repeats, cases in jobs.items():
            shuffled = (
                rng.sample(tokens, len(tokens))
                for _ in range(n_repeats - 1)
                for tokens in documents
            )
            texts = list(map(" ".join, chain(documents, shuffled)))
            frame, file = pd.DataFrame({"text": texts}), Path(name, "corpus.csv")
            frame["half"] = np.random.default_rng(0).integers(2, size=len(frame))
            frame["place"] = frame.index % N_DOCUMENTS < N_DOCUMENTS // 2
            frame.to_csv(file, index=False)
            shared_flags = "--corpus", file, "--field", "text", "--threads", arguments.threads
            count_cost, rows = (
                _common.measure_command(
                    source, "count", *shared_flags, "--out", Path(name, "counts")
                ),
                [],
            )
            for by, words in cases:
                flags = "--by", by, *words, "--vectors", vectors, "--out", Path(name, "out")
                contrast_cost = _common.measure_command(source, "contrast", *shared_flags, *flags)
                ratio = {"times count": contrast_cost["seconds"] / count_cost["seconds"]}
                rows.append(
                    {"documents": len(frame), "by": by, "words": words[-1]} | contrast_cost | ratio
                )
            _common.print_table(rows)


if __name__ == "__main__":
    main()
