"""Names, codes and crowding: what happens to new words that are unlike ordinary ones.

The vectors are nltk_data's sample of Google News, and the text is its Reuters stories. Every fourth
word that occurs 2 to 200 times is removed from the vectors, and then induced like any new word.
`--words develop` and `--words report` remove disjoint sets. Names are the words that the vectors
list only with a capital, and codes those in capitals throughout. A ticker code has no true vector,
so it is compared with that of the first word of the company's name, as in `Texaco Inc <TX>`.

Crowding is the share of new words among a new word's 10 nearest neighbours, over their share of the
vocabulary. It is 1 for words that are spread like the rest.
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
from countbridge._spaces.space import nearest_rows, neighbour_ranks

TICKER = re.compile(r"\b([A-Z][a-z]+)(?: [A-Z][a-z]+)* (?:Inc|Corp|Co|Ltd)\.? <([A-Z]{2,5})>")


def crowding(old: NDArray[np.float32], new: NDArray[np.float32]) -> float:
    rows, _ = nearest_rows(new, np.vstack([new, old]), 11)
    return float(np.mean(rows[:, 1:] < len(new)) * (len(old) + len(new)) / len(new))


def score(induced: Induced, space: cb.Space, truths: dict[str, int]) -> dict[str, float]:
    words = [word for word in truths if word in induced]
    vectors, rows = np.array([induced[word] for word in words]), [truths[word] for word in words]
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
    row_of, part = Matching(folded=True).rows(space.words), int(arguments.words == "report")
    hidden = {
        word: row_of[word]
        for word, count in counts.items()
        if word in row_of and 2 <= count <= 200 and zlib.crc32(word.encode()) % 4 == part
    }
    kept = [row for row, word in enumerate(space.words) if word.lower() not in hidden]
    known = cb.Space([space.words[row] for row in kept], space.vectors[kept])
    names = {word: row for word, row in hidden.items() if space.words[row][0].isupper()}
    groups = {
        "ordinary words": {word: row for word, row in hidden.items() if word not in names},
        "names": names,
        "codes": {word: row for word, row in names.items() if space.words[row].isupper()},
        "ticker codes": {
            code.lower(): space.words.index(company)
            for company, code in TICKER.findall("\n".join(stories))
            if company in space and code.lower() not in row_of
        },
    }
    bridge = cb.fit(text, known, threads=arguments.threads)
    methods = {
        "default": bridge.induce(text, threads=arguments.threads),
        "no spelling": bridge.induce(text, spelling=False, threads=arguments.threads),
    }
    _common.show(
        [
            {"group": group, "method": method, **score(induced, space, truths)}
            for group, truths in groups.items()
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
        for name, words in {"hidden words": hidden, "hidden names": names}.items()
    ]
    for least in (1, 2, 5):
        words = [word for word in default.words if word not in hidden and counts[word] >= least]
        rows.append(
            {
                "crowding of": f"{len(words):,} new words seen at least {least} times",
                "true vectors": pd.NA,
                "induced": crowding(known.vectors, np.array([default[word] for word in words])),
            }
        )
    _common.show(rows)


if __name__ == "__main__":
    main()
