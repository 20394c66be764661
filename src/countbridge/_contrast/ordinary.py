"""Sets a word against the corpus's ordinary words, whose contexts differ too, if only by style.

They give a score by which to rank words, and a null for a second test (Efron 2004).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from countbridge._contrast.study import Study

_ORDINARY_WORDS, _ORDINARY_RANKS = 200, 2000
_FEWEST_ORDINARY, _COMMONEST_ORDINARY = 20, 30
_WEIGHT_OF_USES = 2  # their score has no long upper tail, and would otherwise hardly count
_QUARTILE = 0.6745  # of the standard normal distribution
# Of ordinary words' true distances, as a share of their median. Noise can hide it, and the most
# frequent words, whose errors are tiny, would then pass the test.
_LEAST_SPREAD = 0.5
_TINY = 1e-12

_Floats = NDArray[np.float64]


def ordinary_words(study: Study) -> Sequence[str]:
    """An even sample of the commonest words, so that no score depends on what else is listed."""
    common = [word for word, _ in study.counts.most_common(_ORDINARY_RANKS)]
    return common[len(common) // 40 :: max(1, len(common) // _ORDINARY_WORDS)]


def inflation_limit(ordinary: pd.DataFrame) -> float:
    """How far long documents can have inflated any word's noise unseen.

    Not at all, if ordinary words differ by no more than their noise (Devlin and Roeder 1999).
    The commonest have the least noise, and so show it best. Words that follow the topic suffer more
    than the median word, so its factor is cubed.
    """
    if len(ordinary) < _FEWEST_ORDINARY:
        return np.inf
    commonest = ordinary.nlargest(_COMMONEST_ORDINARY, "occurrences")
    factors = 1 + commonest["distance"] / np.maximum(commonest["noise"], _TINY)
    return float(max(1, factors.median()) ** 3)


def change_scores(rows: pd.DataFrame, ordinary: pd.DataFrame) -> _Floats:
    """How far each row stands out, in standard deviations. Both tables are of one term.

    There are two signs of change, and their sum ranks better than either (Kutuzov et al. 2022). One
    is the distance between the groups' means. The other is the mean distance between their single
    uses, which also sees a word that gains senses.
    """
    if len(ordinary) < _FEWEST_ORDINARY:
        return np.asarray(rows["distance"] / rows["error"])
    typical = max(0, ordinary["distance"].median())
    spread = _true_spread(ordinary["distance"].to_numpy() - typical, ordinary["error"].to_numpy())
    of_means = (rows["distance"] - typical) / np.hypot(rows["error"], spread)
    # Single uses lie apart even in one group, so they count only as far as the groups truly differ.
    reliability = spread**2 / (spread**2 + rows["error"] ** 2)
    return np.asarray(of_means + _WEIGHT_OF_USES * reliability * _scores_of_uses(rows, ordinary))


def excess_test(rows: pd.DataFrame, ordinary: pd.DataFrame) -> _Floats:
    """Two columns: an ordinary word's distance, and the p of each row's lying further out.

    Σβ² is skewed as a chi-square is, so its cube root is about normal (Wilson and Hilferty 1931).
    """
    if len(ordinary) < _FEWEST_ORDINARY:
        return np.full((len(rows), 2), np.nan)
    typical = max(0, ordinary["distance"].median())
    spread = max(_true_spread(*_excess(ordinary, typical)), _LEAST_SPREAD * typical)
    excess, error = _excess(rows, typical)
    # A word that does not surely differ at all cannot differ by more than others.
    p = np.maximum(ndtr(-excess / np.hypot(error, spread)), rows["p"])
    return np.column_stack([np.where(rows["distance"].isna(), np.nan, typical), p])


def _excess(rows: pd.DataFrame, typical: float) -> tuple[_Floats, _Floats]:
    """How far Σβ² lies above an ordinary word's, with its skew taken out, and the error of that."""
    squared = np.maximum(rows["distance"] + rows["noise"], _TINY)
    expected = np.maximum(typical + rows["noise"], _TINY)
    # A true distance adds a variance in proportion to it.
    added = np.maximum(rows["variance"] - 2 * rows["error"] ** 2, 0) * typical / squared
    excess = 3 * expected * (np.cbrt(squared / expected) - 1)
    return np.asarray(excess), np.asarray(np.sqrt(rows["error"] ** 2 + added))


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
