"""The time and memory of `countbridge contrast`, beside those of `countbridge count`.

The default corpus is cut into 100,000 documents, and the vectors are nltk_data's sample of Google
News. By `half`, labels are random. By `place` in the corpus, nearly every word differs, and the
units are stretches. The larger corpus has each text ten times, with its words shuffled so that
it is no copy. The first job is run twice, since it may have kernels to compile. It needs Linux.
"""

import random
import tempfile
from itertools import chain
from pathlib import Path

import _common
import numpy as np
import pandas as pd

DOCUMENTS = 100_000


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    arguments = parser.parse_args()
    documents, rng = _common.documents(arguments.corpus, DOCUMENTS), random.Random(0)
    source, vectors = _common.ROOT / "src", arguments.nltk_data / _common.NEWS_VECTORS
    one, every = ("--word", "government"), ("--all-words",)
    jobs = {
        1: [("half", one), ("half", one), ("half", every), ("place", every)],
        10: [("half", every)],
    }
    with tempfile.TemporaryDirectory() as name:
        for copies, questions in jobs.items():
            shuffled = (
                rng.sample(each, len(each)) for _ in range(copies - 1) for each in documents
            )
            texts = list(map(" ".join, chain(documents, shuffled)))
            frame, file = pd.DataFrame({"text": texts}), Path(name, "corpus.csv")
            frame["half"] = np.random.default_rng(0).integers(2, size=len(frame))
            frame["place"] = frame.index % DOCUMENTS < DOCUMENTS // 2
            frame.to_csv(file, index=False)
            common = "--corpus", file, "--field", "text", "--threads", arguments.threads
            peer, rows = _common.cost(source, "count", *common, "--out", Path(name, "counts")), []
            for by, words in questions:
                asked = "--by", by, *words, "--vectors", vectors, "--out", Path(name, "out")
                ours = _common.cost(source, "contrast", *common, *asked)
                ratio = {"times count": ours["seconds"] / peer["seconds"]}
                rows.append({"documents": len(frame), "by": by, "words": words[-1]} | ours | ratio)
            _common.show(rows)


if __name__ == "__main__":
    main()
