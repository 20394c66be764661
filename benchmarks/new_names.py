"""Benchmark OOV induction on proper names and codes, and measure how induced vectors cluster.

The vectors are nltk_data's sample of Google News, and the corpus is its Reuters stories. A quarter
of the words that occur 2 to 200 times are removed from the vectors and then induced.
`--words develop` and `--words report` remove disjoint sets. Names are words that the vectors list
only with an initial capital, and codes are words listed only in upper case. A ticker code has no
true vector, so it is compared with the vector of the first word of the company's name, as in
`Texaco Inc <TX>`.

Crowding is the fraction of OOV words among an OOV word's 10 nearest neighbours, divided by their
fraction of the vocabulary. It is 1 if OOV words are distributed like the other words.
"""

import re
import warnings
import zlib
from collections import Counter

import _common
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import countbridge as cb
from countbridge._bridge.induce import Induced
from countbridge._native.matrices import unit_rows
from countbridge._spaces.matching import Matching
from countbridge._spaces.nearest import nearest_rows, neighbour_ranks

TICKER = re.compile(r"\b([A-Z][a-z]+)(?: [A-Z][a-z]+)* (?:Inc|Corp|Co|Ltd)\.? <([A-Z]{2,5})>")


def crowding(known: NDArray[np.float32], oov: NDArray[np.float32]) -> float:
    rows, _ = nearest_rows(oov, np.vstack([oov, known]), 11)
    return float(np.mean(rows[:, 1:] < len(oov)) * (len(known) + len(oov)) / len(oov))


def score(induced: Induced, space: cb.Space, true_rows: dict[str, int]) -> dict[str, float]:
    words = [word for word in true_rows if word in induced]
    vectors, rows = np.array([induced[word] for word in words]), [true_rows[word] for word in words]
    return {
        "words": len(words),
        "cosine": np.sum(unit_rows(vectors) * unit_rows(space.vectors[rows]), axis=1).mean(),
        "expected": induced.table.set_index("word")["expected_cosine"][words].mean(),
        "mrr": np.mean(1 / neighbour_ranks(vectors, space.vectors, rows)),
    }


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--words", choices=("report", "develop"), default="report")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    stories = _common.reuters(arguments.nltk_data)
    text = [cb.tokenize(story) for story in stories]
    counts = Counter(word for story in text for word in story)
    space = cb.read_vectors(arguments.nltk_data / _common.NEWS_VECTORS)
    row_by_form, fold = (
        Matching(ignore_case=True).rows(space.words),
        int(arguments.words == "report"),
    )
    held_out = {
        word: row_by_form[word]
        for word, count in counts.items()
        if word in row_by_form and 2 <= count <= 200 and zlib.crc32(word.encode()) % 4 == fold
    }
    kept = [row for row, word in enumerate(space.words) if word.lower() not in held_out]
    known = cb.Space([space.words[row] for row in kept], space.vectors[kept])
    names = {word: row for word, row in held_out.items() if space.words[row][0].isupper()}
    groups = {
        "other words": {word: row for word, row in held_out.items() if word not in names},
        "names": names,
        "codes": {word: row for word, row in names.items() if space.words[row].isupper()},
        "ticker codes": {
            code.lower(): space.words.index(company)
            for company, code in TICKER.findall("\n".join(stories))
            if company in space and code.lower() not in row_by_form
        },
    }
    bridge = cb.fit(text, known, threads=arguments.threads)
    methods = {
        "default": bridge.induce(text, threads=arguments.threads),
        "no subwords": bridge.induce(text, spelling=False, threads=arguments.threads),
    }
    _common.print_table(
        [
            {"group": group, "method": method, **score(induced, space, true_rows)}
            for group, true_rows in groups.items()
            for method, induced in methods.items()
        ]
    )
    default = methods["default"]
    rows = [
        {
            "crowding of": f"{len(words):,} {name}",
            "true vectors": crowding(known.vectors, space.vectors[list(words.values())]),
            "induced": crowding(known.vectors, np.array([default[word] for word in words])),
        }
        for name, words in {"held-out words": held_out, "held-out names": names}.items()
    ]
    for min_count in (1, 2, 5):
        words = [
            word for word in default.words if word not in held_out and counts[word] >= min_count
        ]
        rows.append(
            {
                "crowding of": f"{len(words):,} OOV words seen at least {min_count} times",
                "true vectors": pd.NA,
                "induced": crowding(known.vectors, np.array([default[word] for word in words])),
            }
        )
    _common.print_table(rows)


if __name__ == "__main__":
    main()
