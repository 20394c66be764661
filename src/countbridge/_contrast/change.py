"""Ranks words by change: how far a word stands out from the corpus's ordinary words.

There are two signs of change, and their sum ranks better than either (Kutuzov et al. 2022). One is
the distance between the groups' means. The other is the mean distance between their single uses,
which also sees a word that gains senses.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._contrast.study import Study

_ORDINARY_WORDS, _ORDINARY_RANKS = 200, 2000
_FEWEST_ORDINARY = 20
_WEIGHT_OF_USES = 2  # their score has no long upper tail, and would otherwise hardly count
_QUARTILE = 0.6745  # of the standard normal distribution

_Floats = NDArray[np.float64]


def ordinary_words(study: Study) -> Sequence[str]:
    """An even sample of the commonest words, so that no score depends on what else is listed."""
    common = [word for word, _ in study.counts.most_common(_ORDINARY_RANKS)]
    return common[len(common) // 40 :: max(1, len(common) // _ORDINARY_WORDS)]


def change_scores(rows: pd.DataFrame, ordinary: pd.DataFrame) -> _Floats:
    """Both tables hold measurements of one term. The scores are in standard deviations."""
    ordinary = ordinary.dropna(subset="distance")
    if len(ordinary) < _FEWEST_ORDINARY:
        return np.asarray(rows["distance"] / rows["error"])
    typical = max(0, ordinary["distance"].median())
    spread = _true_spread(ordinary["distance"].to_numpy() - typical, ordinary["error"].to_numpy())
    of_means = (rows["distance"] - typical) / np.hypot(rows["error"], spread)
    # Single uses lie apart even in one group, so they count only as far as the groups truly differ.
    reliability = spread**2 / (spread**2 + rows["error"] ** 2)
    return np.asarray(of_means + _WEIGHT_OF_USES * reliability * _scores_of_uses(rows, ordinary))


def _true_spread(deviations: _Floats, errors: _Floats) -> float:
    """The spread to add to each word's own error, so that half of them lie within the quartiles."""
    needed = (deviations / _QUARTILE) ** 2 - errors**2
    return float(np.sqrt(max(0, np.median(needed))))


def _scores_of_uses(rows: pd.DataFrame, ordinary: pd.DataFrame) -> _Floats:
    """The mean cosine distance between the groups' uses, against words of the same frequency."""
    apart, usual = (1 - each["likeness"] + each["distance"] / 4 for each in (rows, ordinary))
    sizes = np.log(ordinary["occurrences"])
    line = np.linalg.lstsq(np.vander(sizes, 2), usual)[0]
    scale = np.median(np.abs(usual - np.polyval(line, sizes))) / _QUARTILE
    at = np.log(rows["occurrences"].clip(1, ordinary["occurrences"].max()))
    return np.asarray((apart - np.polyval(line, at)) / max(scale, 1e-3))
