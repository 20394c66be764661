"""The table of contrasts: the effect of each term on each word, or the reason it is missing.

A term is a comparison of two groups, a linear trend or an interaction. Its effect is measured as a
squared distance between embeddings, and is tested by permuting units, the independent sources of
text. A unit may be a speaker, a document, or a block of consecutive lines.

Each word is also compared with baseline words: common words of the corpus, whose contexts differ
between groups too, if only in style. They provide the score `change` for ranking words, and an
empirical null distribution for a second test (Efron 2004). The column `ordinary` holds the
baseline, their median distance. A word's excess is the amount by which it exceeds the baseline.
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
    aggregate_by_unit,
    autocorrelation_inflation,
    count_distinct,
    estimate_effect,
    partial_out,
    permutation_test,
    squared_row_norms,
    unit_weights,
)
from countbridge._io.progress import progress
from countbridge._native.threads import WeightedSemaphore, run_in_threads
from countbridge._stats.corrections import Z_95, benjamini_hochberg

_MAX_DISTANCE = 4.0  # the squared distance between opposite vectors of length 1
# The variance inflation to assume if longer texts were split into lines, even if the blocks show no
# autocorrelation.
_ASSUMED_INFLATION = 1.5

COLUMNS = [
    *("word", "term", "distance", "low", "high", "change", "p", "q", "occurrences", "units"),
    *("note", "ordinary", "excess_p", "excess_q"),
]

_PERMUTATIONS_FOR_SD = 63  # enough for a standard error, where no p-value is needed
_TOO_FEW_BLOCKS_NOTE = (
    "not tested: occurs in too few blocks of text; if lines are independent, use line as the unit"
)

# About `_N_BASELINE_WORDS` words are sampled from the `_MAX_BASELINE_RANK` most frequent words.
_N_BASELINE_WORDS, _MAX_BASELINE_RANK = 200, 2000
MIN_BASELINE_WORDS = 20
# The upper bound on variance inflation is estimated from this many baseline words.
_N_INFLATION_WORDS = 30
# The weight in `change` of the score from average pairwise distance (APD). That score has a light
# upper tail, so with a weight of 1 it would barely affect the ranking.
_APD_WEIGHT = 2
_NORMAL_QUARTILE = 0.6745  # upper quartile of the standard normal distribution
# A floor on the standard deviation of the baseline words' true distances, relative to their median.
# Sampling noise can make the estimate too small. Frequent words, whose standard errors are tiny,
# would then exceed the baseline too easily.
_MIN_RELATIVE_SD = 0.5
_TINY = 1e-12
_MAX_MEANS_IN_MEMORY = 1 << 19
_RARE_WORD_COUNT = 150

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Measurement:
    """The result for one word and one term. `note` explains any NaN.

    The field names become data frame columns.
    """

    word: str
    term: Term
    # The word's count in the term's groups. It includes occurrences that the regression ignores,
    # because they are in duplicate documents or have no context.
    occurrences: int
    units: int  # the number of units that use the word
    note: str = ""
    distance: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    null_sd: float = math.nan  # the distance's standard deviation under the null hypothesis
    mean_cosine: float = math.nan  # between occurrences in different units
    noise: float = math.nan  # the amount by which sampling noise inflates the squared slope, Σβ²
    variance: float = math.nan  # of the distance
    inflation: float = 1  # variance inflation from serially correlated blocks


def measure(
    corpus: EmbeddedCorpus,
    word: str,
    word_means: DocumentMeans,
    term: Term,
    n_permutations: int | None = None,
    max_inflation: float = math.inf,
    overwrite: bool = False,
) -> Measurement:
    """Estimate and test the effect of one term on one word.

    The permutations depend only on the seed and the word, not on which other words are measured.

    If the units are blocks, their serial correlation inflates the variance. A text that spans
    several blocks inflates the variance by more than the observed correlation implies. If texts
    appear to be split, a larger inflation is therefore assumed, up to `max_inflation`.

    With `overwrite`, `word_means.means` may be modified in place.
    """
    design = corpus.design
    x = design.predictor(term, word_means.documents)
    # Documents outside the term's groups have no x. A slice avoids copying all the means.
    keeps_all = (in_term := np.isfinite(x)).all()
    kept = slice(None) if keeps_all else in_term
    documents, x = word_means.documents[kept], x[kept]
    units = design.unit_ids[documents]
    n_occurrences = int(
        np.count_nonzero(np.isfinite(design.predictor(term, word_means.occurrence_documents)))
    )
    result = Measurement(word, term, n_occurrences, count_distinct(units))
    if not len(word_means.occurrences):
        qualifier = ", outside the excluded phrases" if corpus.spec.exclude else ""
        return replace(result, note=f"not in the corpus{qualifier}")
    if note := _too_few_units_note(design, term, documents, x):
        return replace(result, note=note)
    counts = word_means.counts[kept]
    controls: NDArray[np.floating] = design.controls[documents]
    if term.reference_stratum is not None:
        x, controls = _build_interaction(term, x, design.strata[documents], controls, counts)
    rows = aggregate_by_unit(word_means.means[kept], counts, units, x, controls)
    is_trend = term.group is None and term.reference_stratum is None
    mean_cosine = mean_pairwise_cosine(rows)
    model = partial_out(_rescale_trend(rows) if is_trend else rows, overwrite or not keeps_all)
    if not model.is_estimable:
        return replace(
            result, note="not estimable: the term varies in too few units, given any controls"
        )
    effect, inflation = estimate_effect(model), 1.0
    if design.has_blocks:
        blocks, first_documents = np.unique(units, return_index=True)
        is_adjacent = (np.diff(blocks) == 1) & (np.diff(x[first_documents]) == 0)
        observed = autocorrelation_inflation(model, is_adjacent)
        assumed = (
            min(_ASSUMED_INFLATION * observed**2, max_inflation) if design.has_split_texts else 1
        )
        inflation = max(observed, assumed)
    rng = np.random.default_rng([corpus.spec.seed, zlib.crc32(word.encode(errors="replace"))])
    test = permutation_test(model, effect, rng, n_permutations, inflation)
    distance, low, high = (
        min(max(value, -_MAX_DISTANCE), _MAX_DISTANCE)
        for value in (effect.distance, test.low, test.high)
    )
    return replace(
        result,
        distance=distance,
        low=low,
        high=high,
        p=test.p,
        null_sd=test.null_sd,
        mean_cosine=mean_cosine,
        noise=effect.noise,
        variance=effect.variance,
        inflation=inflation,
    )


def block_inflation(corpus: EmbeddedCorpus, word: str, word_means: DocumentMeans) -> float:
    """Return the largest variance inflation from serially correlated blocks, over all terms."""
    design = corpus.design
    terms = design.terms if design.has_blocks else []
    results = (measure(corpus, word, word_means, term, _PERMUTATIONS_FOR_SD) for term in terms)
    return max((result.inflation for result in results), default=1)


def _too_few_units_note(design: Design, term: Term, documents: NDArray[np.intp], x: _Floats) -> str:
    """Return a note that names a group with too few units, or "" if all have enough."""
    for stratum in term.strata or [0]:
        in_stratum = design.strata[documents] == stratum if term.strata else slice(None)
        units, first_cell = (
            design.unit_ids[documents[in_stratum]],
            stratum * len(design.group_names),
        )
        if term.group is None:
            if count_distinct(units) < 2 * MIN_UNITS:
                location = f" in {design.stratum_names[stratum]}" if term.strata else ""
                return f"too few units{location} (minimum {2 * MIN_UNITS})"
            continue
        for value, group in enumerate([term.reference, term.group]):
            if (count := count_distinct(units[x[in_stratum] == value])) < MIN_UNITS:
                name = design.cell_names[first_cell + group]
                return f"too few units: {count} in {name} (minimum {MIN_UNITS})"
    return ""


def _build_interaction(
    term: Term,
    x: _Floats,
    strata: NDArray[np.intp],
    controls: NDArray[np.floating],
    counts: _Floats,
) -> tuple[_Floats, _Floats]:
    """Return the interaction predictor, and the controls extended with both main effects.

    The predictor is the product of x and a code for the stratum. Both are centred, so that the
    product varies within every unit in which x varies.
    """
    weights, stratum_code = unit_weights(counts), np.where(strata == term.stratum, 0.5, -0.5)
    x = x - np.average(x, weights=weights)
    if term.group is None:  # divide by two standard deviations, as for any trend
        x /= max(2 * np.sqrt(np.average(x**2, weights=weights)), _TINY)
    return x * stratum_code, np.column_stack([controls, x, stratum_code])


def _rescale_trend(rows: Observations) -> Observations:
    """Rescale a trend's predictor by two standard deviations among the units that use the word.

    This makes a trend comparable with a difference between groups, since the codes of two groups of
    equal size lie two standard deviations apart. Using the word's range rather than the corpus's
    avoids extrapolating beyond the years in which the word occurs.
    """
    weights = rows.weights[: rows.n_units]
    x = rows.x.copy()
    x[: rows.n_units] -= np.average(x[: rows.n_units], weights=weights)
    sd = np.sqrt(rows.weights @ x**2 / weights.sum())
    return replace(rows, x=x / (2 * sd) if sd > 1e-9 else 0 * x)


def mean_pairwise_cosine(rows: Observations) -> float:
    """Return the mean cosine between two occurrences in different units."""
    means = rows.vectors[: rows.n_units]
    total = (np.ones(len(means), means.dtype) @ means).astype(np.float64)
    n_pairs = rows.n_units * (rows.n_units - 1)
    return float(total @ total - squared_row_norms(means).sum(dtype=np.float64)) / n_pairs


def contrast_table(corpus: EmbeddedCorpus, words: Sequence[str], threads: int) -> pd.DataFrame:
    """Build the table of contrasts, with one row per word and term.

    Only `q` and `excess_q` depend on which other words are tested.
    """
    terms = corpus.design.terms
    table = compare_with_baseline(corpus, words, terms, None, threads)
    if corpus.design.has_blocks:
        # Measure again with each line as a unit. Lines are not independent, so this gives no valid
        # test. But it ranks words better, and gives a distance to words that are in too few blocks.
        lines = np.arange(len(corpus.design.unit_ids))
        line_corpus = replace(
            corpus, design=replace(corpus.design, unit_ids=lines, has_blocks=False)
        )
        line_table = compare_with_baseline(line_corpus, words, terms, _PERMUTATIONS_FOR_SD, threads)
        is_untested = table["distance"].isna() & line_table["distance"].notna()
        table["change"], table["distance"] = (
            line_table["change"],
            table["distance"].fillna(line_table["distance"]),
        )
        table.loc[is_untested, "note"] = _TOO_FEW_BLOCKS_NOTE
    # Interactions form a separate family for the FDR adjustment. Most trends are real, and their
    # many small p-values would make false interactions significant too easily.
    interactions = [term.name for term in terms if term.reference_stratum is not None]
    families = table.groupby(table["term"].isin(interactions))
    for p, q in ("p", "q"), ("excess_p", "excess_q"):
        table[q] = families[p].transform(benjamini_hochberg)
    return table[COLUMNS]


def compare_with_baseline(
    corpus: EmbeddedCorpus,
    words: Sequence[str],
    terms: Sequence[Term],
    n_permutations: int | None,
    threads: int,
) -> pd.DataFrame:
    """Measure every word for every term, and add `change`, `ordinary` and `excess_p`."""
    baselines = _measure_baseline(corpus, terms, threads)
    limits = {term: _inflation_limit(rows) for term, rows in baselines.items()}
    table = _measure_words(corpus, words, n_permutations, limits, threads)
    for term, baseline in baselines.items():
        rows = table[table["term"] == term.name]
        table.loc[rows.index, "change"] = _change_scores(rows, baseline)
        table.loc[rows.index, ["ordinary", "excess_p"]] = excess_test(rows, baseline)
    return table


def baseline_range(corpus: EmbeddedCorpus, term: Term, threads: int) -> tuple[float, float]:
    """Return the central 95% range of the baseline words' true distances."""
    [baseline] = _measure_baseline(corpus, [term], threads).values()
    if len(baseline) < MIN_BASELINE_WORDS:
        return math.nan, math.nan
    median, spread = _empirical_null(baseline)
    return max(0, median - Z_95 * spread), median + Z_95 * spread


def _measure_baseline(
    corpus: EmbeddedCorpus, terms: Sequence[Term], threads: int
) -> dict[Term, pd.DataFrame]:
    """Return the baseline words' measurements for each term, computing any that are not cached."""
    cache = corpus.baseline_distance_cache
    if uncached := {term: 1.0 for term in terms if term not in cache}:
        table = _measure_words(
            corpus, select_baseline_words(corpus), _PERMUTATIONS_FOR_SD, uncached, threads
        )
        table = table.dropna(subset="distance")
        cache.update({term: table[table["term"] == term.name] for term in uncached})
    return {term: cache[term] for term in terms}


def _measure_words(
    corpus: EmbeddedCorpus,
    words: Sequence[str],
    n_permutations: int | None,
    inflation_limits: Mapping[Term, float],
    threads: int,
) -> pd.DataFrame:
    """Measure the words in parallel, for each term that is a key of `inflation_limits`."""
    terms, n_documents = list(inflation_limits), len(corpus.design.unit_ids)
    # A frequent word has a mean in nearly every document, so limit how many are in memory.
    memory = WeightedSemaphore(max(n_documents, _MAX_MEANS_IN_MEMORY))

    def measure_word(word: str) -> list[Measurement]:
        occurrences = corpus.find_occurrences(word)
        with memory.reserve(min(len(occurrences), n_documents)):
            word_means = corpus.embed_occurrences(occurrences)
            measurements = [
                measure(
                    corpus,
                    word,
                    word_means,
                    term,
                    n_permutations,
                    limit,
                    overwrite=term is terms[-1],
                )
                for term, limit in inflation_limits.items()
            ]
        advance(1)
        return measurements

    # Rare words spend their time in Python code, where threads contend for the GIL, so they form a
    # single task.
    rare = [word for word in words if corpus.counts[word] < _RARE_WORD_COUNT]
    tasks = [rare, *([word] for word in words if corpus.counts[word] >= _RARE_WORD_COUNT)]
    with progress("measuring" if n_permutations else "testing", len(words), "word") as advance:
        results = run_in_threads(lambda task: list(map(measure_word, task)), tasks, threads)
    by_word = dict(zip(chain(*tasks), chain(*results), strict=True))
    rows = chain.from_iterable(by_word[word] for word in words)
    return pd.DataFrame([vars(row) | {"term": row.term.name} for row in rows])


def select_baseline_words(corpus: EmbeddedCorpus) -> Sequence[str]:
    """Return an evenly spaced sample of the corpus's most frequent words.

    The sample does not depend on which words are tested, so neither does any word's `change`.
    """
    frequent = [word for word, _ in corpus.counts.most_common(_MAX_BASELINE_RANK)]
    return frequent[len(frequent) // 40 :: max(1, len(frequent) // _N_BASELINE_WORDS)]


def _inflation_limit(baseline: pd.DataFrame) -> float:
    """Return an upper bound on the undetected variance inflation that long documents can cause.

    As in genomic control (Devlin and Roeder 1999), the inflation factor is estimated as the ratio
    of a baseline word's Σβ² to its sampling noise. Only the most frequent baseline words are used,
    because they have the least noise and so show inflation best. Topical words are affected more
    than the median word, so the median factor is cubed.
    """
    if len(baseline) < MIN_BASELINE_WORDS:
        return np.inf
    most_frequent = baseline.nlargest(_N_INFLATION_WORDS, "occurrences")
    factors = 1 + most_frequent["distance"] / np.maximum(most_frequent["noise"], _TINY)
    return float(max(1, factors.median()) ** 3)


def _change_scores(rows: pd.DataFrame, baseline: pd.DataFrame) -> _Floats:
    """Return the ranking score `change`, in standard deviations above the baseline words.

    The score is a sum of two signals, because the sum ranks words better than either signal alone
    (Kutuzov et al. 2022). One is the distance between the group means. The other is the average
    pairwise distance (APD) between the groups' occurrences, which also detects a word that gains
    senses. `rows` and `baseline` hold the measurements of a single term.
    """
    if len(baseline) < MIN_BASELINE_WORDS:
        return np.asarray(rows["distance"] / rows["null_sd"])
    median = max(0, baseline["distance"].median())
    spread = _between_word_sd(
        baseline["distance"].to_numpy() - median, baseline["null_sd"].to_numpy()
    )
    distance_scores = (rows["distance"] - median) / np.hypot(rows["null_sd"], spread)
    # Occurrences are far apart even within a group, so the APD is weighted by how reliably the
    # groups differ.
    reliability = spread**2 / (spread**2 + rows["null_sd"] ** 2)
    return np.asarray(distance_scores + _APD_WEIGHT * reliability * _apd_scores(rows, baseline))


def excess_test(rows: pd.DataFrame, baseline: pd.DataFrame) -> _Floats:
    """Test whether each row's distance exceeds the baseline words' (one-sided).

    Returns two columns: the median baseline distance, and the p-value. Σβ² is skewed like a
    chi-square variable, so the test uses its cube root, which is approximately normal (Wilson and
    Hilferty 1931).
    """
    if len(baseline) < MIN_BASELINE_WORDS:
        return np.full((len(rows), 2), np.nan)
    median, spread = _empirical_null(baseline)
    excess, error = _excess_over_baseline(rows, median)
    # A word cannot exceed the baseline more significantly than it differs from zero.
    p = np.maximum(ndtr(-excess / np.hypot(error, spread)), rows["p"])
    return np.column_stack([np.where(rows["distance"].isna(), np.nan, median), p])


def _empirical_null(baseline: pd.DataFrame) -> tuple[float, float]:
    """Estimate the median and the standard deviation of the baseline words' true distances."""
    median = max(0, baseline["distance"].median())
    return median, max(
        _between_word_sd(*_excess_over_baseline(baseline, median)), _MIN_RELATIVE_SD * median
    )


def _excess_over_baseline(rows: pd.DataFrame, median: float) -> tuple[_Floats, _Floats]:
    """Return the cube-root-transformed excess of Σβ² over the baseline, and its standard error."""
    squared_norm = np.maximum(rows["distance"] + rows["noise"], _TINY)
    expected = np.maximum(median + rows["noise"], _TINY)
    # A nonzero true distance adds variance in proportion to its size.
    effect_variance = (
        np.maximum(rows["variance"] - 2 * rows["null_sd"] ** 2, 0) * median / squared_norm
    )
    excess = 3 * expected * (np.cbrt(squared_norm / expected) - 1)
    return np.asarray(excess), np.asarray(np.sqrt(rows["null_sd"] ** 2 + effect_variance))


def _between_word_sd(deviations: _Floats, errors: _Floats) -> float:
    """Robustly estimate the between-word standard deviation, net of each word's sampling error.

    Each word's deviation is modelled as normal. Its variance is the between-word variance plus the
    word's squared error. The estimate is the value at which half of the deviations lie within
    their interquartile ranges.
    """
    required_variances = (deviations / _NORMAL_QUARTILE) ** 2 - errors**2
    return float(np.sqrt(max(0, np.median(required_variances))))


def _apd_scores(rows: pd.DataFrame, baseline: pd.DataFrame) -> _Floats:
    """Return robust z-scores of the APD, relative to baseline words of the same frequency."""
    apd, baseline_apd = (
        1 - table["mean_cosine"] + table["distance"] / 4 for table in (rows, baseline)
    )
    baseline_log_counts = np.log(baseline["occurrences"])
    coefficients = np.linalg.lstsq(np.vander(baseline_log_counts, 2), baseline_apd)[0]
    scale = (
        np.median(np.abs(baseline_apd - np.polyval(coefficients, baseline_log_counts)))
        / _NORMAL_QUARTILE
    )
    log_counts = np.log(rows["occurrences"].clip(1, baseline["occurrences"].max()))
    return np.asarray((apd - np.polyval(coefficients, log_counts)) / max(scale, 1e-3))
