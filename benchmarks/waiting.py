"""The commands that people wait for, beside those of an earlier revision, in one run.

`fit` maps the default corpus to nltk_data's sample of Google News. `contrast --all-words` gets the
same vectors, and the corpus in 100,000 documents with random labels. A first `fit` is of gensim's
300 news stories, with nothing compiled yet. Ours runs before and after the peer.
It needs Linux and git.
"""

import os
import tempfile
from pathlib import Path

import _common
import numpy as np
import pandas as pd
from gensim.test.utils import datapath

JOBS = "first", "fit", "contrast"


def commands(corpus: Path, vectors: Path, folder: Path) -> dict[str, list[object]]:
    frame = pd.DataFrame({"text": map(" ".join, _common.documents(corpus, 100_000))})
    frame["half"] = np.random.default_rng(0).integers(2, size=len(frame))
    frame.to_csv(folder / "all.csv", index=False)
    frame[:8000].to_csv(folder / "few.csv", index=False)
    fit = ["fit", "--field", "text", "--vectors", vectors, "--corpus"]
    contrast = ["contrast", "--by", "half", "--vectors", vectors, "--corpus"]
    small = datapath("lee_background.cor"), "--vectors", datapath("lee_fasttext.vec")
    return {
        "first": ["fit", "--corpus", *small],
        "fit": ["fit", "--corpus", corpus, "--vectors", vectors],
        "contrast": [*contrast, folder / "all.csv", "--all-words"],
        "compile fit": [*fit, folder / "few.csv"],
        "compile contrast": [*contrast, folder / "few.csv", "--word", "government"],
    }


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("peer", help="a git revision")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        _common.unpack(arguments.peer, folder)
        asked = commands(arguments.corpus, arguments.nltk_data / _common.NEWS_VECTORS, folder)
        ours, peer = _common.ROOT / "src", folder / "src"

        def cost(source: Path, job: str) -> dict[str, float]:
            cache = tempfile.mkdtemp(dir=folder) if job == "first" else str(folder / "compiled")
            os.environ["NUMBA_CACHE_DIR"] = cache
            rest = "--threads", arguments.threads, "--out", tempfile.mkdtemp(dir=folder)
            return _common.cost(source, *asked[job], *rest)

        for job in arguments.jobs:
            for source in ours, peer:  # for a first fit, this writes only Python's own bytecode
                cost(source, f"compile {job}" if job != "first" else job)
            before, theirs, after = (cost(source, job) for source in (ours, peer, ours))
            mine = {key: (before[key] + after[key]) / 2 for key in before}
            ratios = {f"{key} ratio": mine[key] / theirs[key] for key in mine}
            rows.append({"job": job, **mine, "peer seconds": theirs["seconds"], **ratios})
    _common.show(rows)


if __name__ == "__main__":
    main()
