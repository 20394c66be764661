"""The table of contrasts: each word's effect for each term, or the reason that there is none.

Each word is also set against the corpus's ordinary words, whose contexts differ too, if only by
style. They give a score by which to rank words, and a null for a second test (Efron 2004).
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import MIN_UNITS, Design, Term
from countbridge._contrast.regression import (
    Observations,
    count_distinct,
    estimate,
    partial_out,
    permutation_test,
    serial_inflation,
    squares,
    unit_means,
    unit_weights,
)
from countbridge._io.progress import progress
from countbridge._native.threads import Allowance, run_in_threads
from countbridge._stats.corrections import Z_95, false_discovery_rates

_FARTHEST = 4.0  # the squared distance between opposite vectors of length 1
_UNSEEN_INFLATION = 1.5  # even where neighbouring stretches show no likeness

COLUMNS = [
    *("word", "term", "distance", "low", "high", "change", "p", "q", "occurrences", "units"),
    *("note", "ordinary", "excess_p", "excess_q"),
]

_SHUFFLES_FOR_ERRORS = 63  # shuffles where no p is wanted
_TOO_FEW_STRETCHES = "no test, since its uses lie in too few stretches of the text; see --unit line"

_ORDINARY_WORDS, _ORDINARY_RANKS = 200, 2000
MIN_ORDINARY, _COMMONEST_ORDINARY = 20, 30
_WEIGHT_OF_USES = 2  # their score has no long upper tail, and would otherwise hardly count
_QUARTILE = 0.6745  # of the standard normal distribution
# Of ordinary words' true distances, as a share of their median. Noise can hide it, and the most
# frequent words, whose errors are tiny, would then pass the test.
_MIN_SPREAD = 0.5
_TINY = 1e-12
_MEANS_AT_ONCE = 1 << 19
_FEW_USES = 150

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Measurement:
    """A `note` says why any value is nan."""

    word: str
    term: Term
    occurrences: int  # in the term's groups, even in copies or with no context
    units: int
    note: str = ""
    distance: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    error: float = math.nan  # of the distance, if there is no effect
    likeness: float = math.nan  # the mean cosine between uses in different units
    noise: float = math.nan  # what sampling adds to Σβ²
    variance: float = math.nan  # of the distance
    inflation: float = 1  # of the noise, by stretches that are alike


def measure(
    corpus: EmbeddedCorpus,
    word: str,
    sample: DocumentMeans,
    term: Term,
    shuffles: int | None = None,
    most_inflation: float = math.inf,
    is_last: bool = False,
) -> Measurement:
    """The shuffles depend on the seed and the word, and not on what else is measured.

    Stretches that resemble their neighbours inflate the noise. A document that spans several
    inflates it by more than can be seen, and that is allowed for up to `most_inflation`.
    The term that `is_last` may overwrite the sample's means.
    """
    design = corpus.design
    x = design.predictor(term, sample.documents)
    # Documents of other groups than the term's have no x. A slice spares copying all the means.
    is_whole = (finite := np.isfinite(x)).all()
    kept = slice(None) if is_whole else finite
    documents, x = sample.documents[kept], x[kept]
    units = design.units[documents]
    occurrences = int(np.count_nonzero(np.isfinite(design.predictor(term, sample.use_documents))))
    found = Measurement(word, term, occurrences, count_distinct(units))
    if not len(sample.uses):
        outside = ", outside the excluded phrases" if corpus.spec.exclude else ""
        return replace(found, note=f"not in the corpus{outside}")
    if note := _shortage(design, term, documents, x):
        return replace(found, note=note)
    counts = sample.counts[kept]
    controls: NDArray[np.floating] = design.controls[documents]
    if term.rival is not None:
        x, controls = _interaction(term, x, design.strata[documents], controls, counts)
    rows = unit_means(sample.means[kept], counts, units, x, controls)
    is_trend = term.group is None and term.rival is None
    alike = likeness(rows)
    model = partial_out(_over_own_span(rows) if is_trend else rows, is_last or not is_whole)
    if not model.is_estimable:
        return replace(found, note="too few units differ in this term, given any controls")
    effect, inflation = estimate(model), 1.0
    if design.has_stretches:
        stretches, firsts = np.unique(units, return_index=True)
        follows = (np.diff(stretches) == 1) & (np.diff(x[firsts]) == 0)
        seen = serial_inflation(model, follows)
        unseen = min(_UNSEEN_INFLATION * seen**2, most_inflation) if design.has_cut_texts else 1
        inflation = max(seen, unseen)
    rng = np.random.default_rng([corpus.spec.seed, zlib.crc32(word.encode(errors="replace"))])
    test = permutation_test(model, effect, rng, shuffles, inflation)
    distance, low, high = (
        min(max(each, -_FARTHEST), _FARTHEST) for each in (effect.distance, test.low, test.high)
    )
    return replace(
        found,
        distance=distance,
        low=low,
        high=high,
        p=test.p,
        error=test.error,
        likeness=alike,
        noise=effect.noise,
        variance=effect.variance,
        inflation=inflation,
    )


def stretch_inflation(corpus: EmbeddedCorpus, word: str, sample: DocumentMeans) -> float:
    """The most by which stretches that are alike raise the noise of any of the word's terms."""
    design = corpus.design
    terms = design.terms if design.has_stretches else []
    found = (measure(corpus, word, sample, term, _SHUFFLES_FOR_ERRORS) for term in terms)
    return max((each.inflation for each in found), default=1)


def _shortage(design: Design, term: Term, documents: NDArray[np.intp], x: _Floats) -> str:
    """Which of the term's groups has too few units, if any does."""
    for stratum in term.strata or [0]:
        inside = design.strata[documents] == stratum if term.strata else slice(None)
        units, first = design.units[documents[inside]], stratum * len(design.group_names)
        if term.group is None:
            if count_distinct(units) < 2 * MIN_UNITS:
                place = f" in {design.stratum_names[stratum]}" if term.strata else ""
                return f"too few units: {2 * MIN_UNITS} are needed{place}"
            continue
        for value, group in enumerate([term.reference, term.group]):
            if (count := count_distinct(units[x[inside] == value])) < MIN_UNITS:
                name = design.cell_names[first + group]
                return f"too few units: {count} in {name}, of {MIN_UNITS} needed"
    return ""


def _interaction(
    term: Term, x: _Floats, strata: NDArray[np.intp], controls: NDArray[np.floating], uses: _Floats
) -> tuple[_Floats, _Floats]:
    """The product of term and stratum as the predictor, with each alone among the controls.

    Both are centred, so that the product varies within every unit in which the term does.
    """
    weights, side = unit_weights(uses), np.where(strata == term.stratum, 0.5, -0.5)
    x = x - np.average(x, weights=weights)
    if term.group is None:  # in steps of two standard deviations, as for any trend
        x /= max(2 * np.sqrt(np.average(x**2, weights=weights)), _TINY)
    return x * side, np.column_stack([controls, x, side])


def _over_own_span(rows: Observations) -> Observations:
    """A trend's step is two standard deviations of the word's own years, and not the corpus's.

    That is the gap between two equal groups, and it never leads past the years of its uses.
    """
    weights = rows.weights[: rows.units]
    x = rows.x.copy()
    x[: rows.units] -= np.average(x[: rows.units], weights=weights)
    spread = np.sqrt(rows.weights @ x**2 / weights.sum())
    return replace(rows, x=x / (2 * spread) if spread > 1e-9 else 0 * x)


def likeness(rows: Observations) -> float:
    """The mean cosine between two uses in different units."""
    means = rows.vectors[: rows.units]
    total = (np.ones(len(means), means.dtype) @ means).astype(np.float64)
    pairs = rows.units * (rows.units - 1)
    return float(total @ total - squares(means).sum(dtype=np.float64)) / pairs


def contrast_table(corpus: EmbeddedCorpus, words: Sequence[str], threads: int) -> pd.DataFrame:
    """Of a row's values, only `q` and `excess_q` depend on the other words."""
    terms = corpus.design.terms
    table = against_ordinary(corpus, words, terms, None, threads)
    if corpus.design.has_stretches:
        # Single lines serve no test. But they rank words better, and always give a distance.
        lines = np.arange(len(corpus.design.units))
        by_line = replace(corpus, design=replace(corpus.design, units=lines, has_stretches=False))
        finer = against_ordinary(by_line, words, terms, _SHUFFLES_FOR_ERRORS, threads)
        is_untested = table["distance"].isna() & finer["distance"].notna()
        table["change"], table["distance"] = (
            finer["change"],
            table["distance"].fillna(finer["distance"]),
        )
        table.loc[is_untested, "note"] = _TOO_FEW_STRETCHES
    # Most trends are real, and among them false interactions would pass too easily.
    interactions = [term.name for term in terms if term.rival is not None]
    families = table.groupby(table["term"].isin(interactions))
    for p, q in ("p", "q"), ("excess_p", "excess_q"):
        table[q] = families[p].transform(false_discovery_rates)
    return table[COLUMNS]


def against_ordinary(
    corpus: EmbeddedCorpus,
    words: Sequence[str],
    terms: Sequence[Term],
    shuffles: int | None,
    threads: int,
) -> pd.DataFrame:
    """Measure each word in each term, and compare it with the ordinary words."""
    ordinary = _ordinary_measurements(corpus, terms, threads)
    limits = {term: _inflation_limit(rows) for term, rows in ordinary.items()}
    table = _measure_words(corpus, words, shuffles, limits, threads)
    for term, usual in ordinary.items():
        rows = table[table["term"] == term.name]
        table.loc[rows.index, "change"] = _change_scores(rows, usual)
        table.loc[rows.index, ["ordinary", "excess_p"]] = excess_test(rows, usual)
    return table


def ordinary_range(corpus: EmbeddedCorpus, term: Term, threads: int) -> tuple[float, float]:
    """Return the range of 95% of ordinary words' true distances, as `excess_test` models it."""
    [ordinary] = _ordinary_measurements(corpus, [term], threads).values()
    if len(ordinary) < MIN_ORDINARY:
        return math.nan, math.nan
    typical, spread = _empirical_null(ordinary)
    return max(0, typical - Z_95 * spread), typical + Z_95 * spread


def _ordinary_measurements(
    corpus: EmbeddedCorpus, terms: Sequence[Term], threads: int
) -> dict[Term, pd.DataFrame]:
    known = corpus.ordinary_distances
    if new := {term: 1.0 for term in terms if term not in known}:
        table = _measure_words(corpus, ordinary_words(corpus), _SHUFFLES_FOR_ERRORS, new, threads)
        table = table.dropna(subset="distance")
        known.update({term: table[table["term"] == term.name] for term in new})
    return {term: known[term] for term in terms}


def _measure_words(
    corpus: EmbeddedCorpus,
    words: Sequence[str],
    shuffles: int | None,
    inflation_limits: Mapping[Term, float],
    threads: int,
) -> pd.DataFrame:
    terms, documents = list(inflation_limits), len(corpus.design.units)
    # The commonest words have a mean in nearly every document, so few of them are held at once.
    memory = Allowance(max(documents, _MEANS_AT_ONCE))

    def measure_word(word: str) -> list[Measurement]:
        uses = corpus.uses(word)
        with memory.holding(min(len(uses), documents)):
            sample = corpus.means_of(uses)
            found = [
                measure(corpus, word, sample, term, shuffles, limit, is_last=term is terms[-1])
                for term, limit in inflation_limits.items()
            ]
        advance(1)
        return found

    # A rare word's time goes to Python, for which threads would only contend. One takes them all.
    rare = [word for word in words if corpus.counts[word] < _FEW_USES]
    tasks = [rare, *([word] for word in words if corpus.counts[word] >= _FEW_USES)]
    with progress("measuring" if shuffles else "testing", len(words), "word") as advance:
        results = run_in_threads(lambda task: list(map(measure_word, task)), tasks, threads)
    by_word = dict(zip(chain(*tasks), chain(*results), strict=True))
    rows = chain.from_iterable(by_word[word] for word in words)
    return pd.DataFrame([vars(row) | {"term": row.term.name} for row in rows])


def ordinary_words(corpus: EmbeddedCorpus) -> Sequence[str]:
    """An even sample of the commonest words, so that no score depends on what else is listed."""
    common = [word for word, _ in corpus.counts.most_common(_ORDINARY_RANKS)]
    return common[len(common) // 40 :: max(1, len(common) // _ORDINARY_WORDS)]


def _inflation_limit(ordinary: pd.DataFrame) -> float:
    """How far long documents can have inflated any word's noise unseen.

    Not at all, if ordinary words differ by no more than their noise (Devlin and Roeder 1999).
    The commonest have the least noise, and so show it best. Words that follow the topic suffer more
    than the median word, so its factor is cubed.
    """
    if len(ordinary) < MIN_ORDINARY:
        return np.inf
    commonest = ordinary.nlargest(_COMMONEST_ORDINARY, "occurrences")
    factors = 1 + commonest["distance"] / np.maximum(commonest["noise"], _TINY)
    return float(max(1, factors.median()) ** 3)


def _change_scores(rows: pd.DataFrame, ordinary: pd.DataFrame) -> _Floats:
    """How far each row stands out, in standard deviations. Both tables are of one term.

    There are two signs of change, and their sum ranks better than either (Kutuzov et al. 2022). One
    is the distance between the groups' means. The other is the mean distance between their single
    uses, which also sees a word that gains senses.
    """
    if len(ordinary) < MIN_ORDINARY:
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
    if len(ordinary) < MIN_ORDINARY:
        return np.full((len(rows), 2), np.nan)
    typical, spread = _empirical_null(ordinary)
    excess, error = _excess(rows, typical)
    # A word that does not surely differ at all cannot differ by more than others.
    p = np.maximum(ndtr(-excess / np.hypot(error, spread)), rows["p"])
    return np.column_stack([np.where(rows["distance"].isna(), np.nan, typical), p])


def _empirical_null(ordinary: pd.DataFrame) -> tuple[float, float]:
    """Estimate the median and the standard deviation of ordinary words' true distances."""
    typical = max(0, ordinary["distance"].median())
    return typical, max(_true_spread(*_excess(ordinary, typical)), _MIN_SPREAD * typical)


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
