"""The table of contrasts: the effect of each regression term on each word.

If an effect cannot be estimated, the table has a note that says why.

A term is a comparison of two groups, a linear trend or an interaction. A word's embeddings are
regressed on the term, which gives a slope vector β. The effect is its squared norm Σβ², corrected
for sampling noise, and is called the distance. It is tested by permuting units, the independent
sources of text. A unit may be a speaker, a document, or a block of consecutive lines.

Each word is also compared with baseline words: common words of the corpus, whose contexts differ
between groups too, if only in style. They provide the scale of the ranking score `change`, and an
empirical null distribution for a second test (Efron 2004). Their median distance is in the column
`ordinary`. A word's excess is the amount by which its distance exceeds this median.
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
# A long text that spans several blocks inflates the variance of β. For such texts, the assumed
# inflation is this factor times the square of the observed inflation (see `measure`).
_ASSUMED_INFLATION = 1.5

COLUMNS = [
    *("word", "term", "distance", "low", "high", "change", "p", "q", "occurrences", "units"),
    *("note", "ordinary", "excess_p", "excess_q"),
]

_PERMUTATIONS_FOR_SD = 63  # enough to estimate `null_sd`, but not a p-value
_NOT_ESTIMABLE_NOTE = (
    "not estimable: the predictor is collinear with the controls, or one unit determines the effect"
)
_TOO_FEW_BLOCKS_NOTE = (
    "not tested: occurs in too few blocks of text; if lines are independent, use line as the unit"
)

# About `_N_BASELINE_WORDS` words are sampled from the `_MAX_BASELINE_RANK` most frequent words.
_N_BASELINE_WORDS, _MAX_BASELINE_RANK = 200, 2000
MIN_BASELINE_WORDS = 20
_N_INFLATION_WORDS = 30  # the number of baseline words that `_estimate_max_inflation` uses
# `change` includes a z-score of the average pairwise distance (APD), with this weight. The z-score
# has a light upper tail, so with a weight of 1 it would barely affect the ranking.
_APD_WEIGHT = 2
_NORMAL_QUARTILE = 0.6745  # upper quartile of the standard normal distribution
# A floor on the between-word standard deviation of the baseline distances, relative to their
# median. Sampling noise can make the estimate too small. Frequent words, whose standard errors are
# tiny, would then show a significant excess too easily.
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
    noise: float = math.nan  # the amount by which sampling noise inflates Σβ²
    variance: float = math.nan  # of the distance
    inflation: float = 1  # variance inflation from serially correlated blocks


def measure(
    corpus: EmbeddedCorpus,
    word: str,
    document_means: DocumentMeans,
    term: Term,
    n_permutations: int | None = None,
    max_inflation: float = math.inf,
    overwrite: bool = False,
) -> Measurement:
    """Estimate and test the effect of one term on one word.

    The permutations depend only on the seed and the word, not on which other words are measured.

    If the units are blocks, the test allows for their serial correlation, which inflates the
    variance. Documents may also appear to be fragments, such as the lines of a book. One book can
    then span several blocks, and the observed correlation understates the inflation. In that case
    the test assumes a larger inflation, up to `max_inflation`.

    With `overwrite`, `document_means.means` may be modified in place.
    """
    design = corpus.design
    x = design.predictor(term, document_means.documents)
    # x is NaN for documents outside the term's groups. A slice avoids copying all the means.
    all_in_term = (in_term := np.isfinite(x)).all()
    kept = slice(None) if all_in_term else in_term
    documents, x = document_means.documents[kept], x[kept]
    units = design.unit_ids[documents]
    n_occurrences = int(
        np.count_nonzero(np.isfinite(design.predictor(term, document_means.occurrence_documents)))
    )
    result = Measurement(word, term, n_occurrences, count_distinct(units))
    if not len(document_means.occurrences):
        qualifier = ", outside the excluded phrases" if corpus.spec.exclude else ""
        return replace(result, note=f"not in the corpus{qualifier}")
    if note := _too_few_units_note(design, term, documents, x):
        return replace(result, note=note)
    counts = document_means.counts[kept]
    controls: NDArray[np.floating] = design.controls[documents]
    if term.reference_stratum is not None:
        x, controls = _build_interaction(term, x, design.strata[documents], controls, counts)
    observations = aggregate_by_unit(document_means.means[kept], counts, units, x, controls)
    is_trend = term.group is None and term.reference_stratum is None
    mean_cosine = mean_pairwise_cosine(observations)
    model = partial_out(
        _rescale_trend(observations) if is_trend else observations, overwrite or not all_in_term
    )
    if not model.is_estimable:
        return replace(result, note=_NOT_ESTIMABLE_NOTE)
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


def block_inflation(corpus: EmbeddedCorpus, word: str, document_means: DocumentMeans) -> float:
    """Return the largest variance inflation from serially correlated blocks, over all terms."""
    design = corpus.design
    terms = design.terms if design.has_blocks else []
    results = (measure(corpus, word, document_means, term, _PERMUTATIONS_FOR_SD) for term in terms)
    return max((result.inflation for result in results), default=1)


def _too_few_units_note(design: Design, term: Term, documents: NDArray[np.intp], x: _Floats) -> str:
    """Return a note that names a group with too few units, or "" if all have enough."""
    for stratum in term.strata or [0]:
        in_stratum = design.strata[documents] == stratum if term.strata else slice(None)
        units = design.unit_ids[documents[in_stratum]]
        if term.group is None:
            if count_distinct(units) < 2 * MIN_UNITS:
                location = f" in {design.stratum_names[stratum]}" if term.strata else ""
                return f"too few units{location} (minimum {2 * MIN_UNITS})"
            continue
        for value, group in enumerate([term.reference, term.group]):
            if (n_units := count_distinct(units[x[in_stratum] == value])) < MIN_UNITS:
                name = design.cell_names[stratum * len(design.group_names) + group]
                return f"too few units: {n_units} in {name} (minimum {MIN_UNITS})"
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
    if term.group is None:  # a trend, so scale it as `_rescale_trend` does
        x /= max(2 * np.sqrt(np.average(x**2, weights=weights)), _TINY)
    return x * stratum_code, np.column_stack([controls, x, stratum_code])


def _rescale_trend(observations: Observations) -> Observations:
    """Centre a trend's predictor, and divide it by two standard deviations.

    This makes a trend comparable with a difference between groups: for two groups of equal size,
    the values 0 and 1 of the group indicator are two standard deviations apart. The standard
    deviation is taken over the units that use the word, to avoid extrapolating beyond the years in
    which the word occurs.
    """
    n_units, x = observations.n_units, observations.x.copy()
    weights = observations.weights[:n_units]
    x[:n_units] -= np.average(x[:n_units], weights=weights)
    sd = np.sqrt(observations.weights @ x**2 / weights.sum())
    return replace(observations, x=x / (2 * sd) if sd > 1e-9 else 0 * x)


def mean_pairwise_cosine(observations: Observations) -> float:
    """Return the mean cosine between two occurrences in different units."""
    means = observations.vectors[: observations.n_units]
    total = (np.ones(len(means), means.dtype) @ means).astype(np.float64)
    n_pairs = observations.n_units * (observations.n_units - 1)
    return float(total @ total - squared_row_norms(means).sum(dtype=np.float64)) / n_pairs


def contrast_table(corpus: EmbeddedCorpus, words: Sequence[str], threads: int) -> pd.DataFrame:
    """Build the table of contrasts, with one row per word and term.

    Only `q` and `excess_q` depend on which other words are tested.
    """
    terms = corpus.design.terms
    table = compare_with_baseline(corpus, words, terms, None, threads)
    if corpus.design.has_blocks:
        # Measure again with each line as a unit. Lines are not independent, so this gives no valid
        # test. But it ranks words better, and can measure a word that occurs in only a few blocks.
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
    # Interactions form a separate family for the FDR adjustment. Most main effects are real, and
    # in a single family their small p-values would make false interactions significant too easily.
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
    max_inflations = {
        term: _estimate_max_inflation(baseline) for term, baseline in baselines.items()
    }
    table = _measure_words(corpus, words, n_permutations, max_inflations, threads)
    for term, baseline in baselines.items():
        rows = table[table["term"] == term.name]
        table.loc[rows.index, "change"] = _change_scores(rows, baseline)
        table.loc[rows.index, ["ordinary", "excess_p"]] = excess_test(rows, baseline)
    return table


def baseline_range(corpus: EmbeddedCorpus, term: Term, threads: int) -> tuple[float, float]:
    """Return the central 95% range of the baseline words' distances, net of sampling error."""
    [baseline] = _measure_baseline(corpus, [term], threads).values()
    if len(baseline) < MIN_BASELINE_WORDS:
        return math.nan, math.nan
    median, between_sd = _empirical_null(baseline)
    return max(0, median - Z_95 * between_sd), median + Z_95 * between_sd


def _measure_baseline(
    corpus: EmbeddedCorpus, terms: Sequence[Term], threads: int
) -> dict[Term, pd.DataFrame]:
    """Return the baseline words' measurements for each term, computing any that are not cached."""
    cache = corpus.baseline_distance_cache
    if uncached_terms := [term for term in terms if term not in cache]:
        max_inflations = dict.fromkeys(uncached_terms, 1.0)  # allow only for observed inflation
        table = _measure_words(
            corpus, select_baseline_words(corpus), _PERMUTATIONS_FOR_SD, max_inflations, threads
        )
        table = table.dropna(subset="distance")
        cache.update({term: table[table["term"] == term.name] for term in uncached_terms})
    return {term: cache[term] for term in terms}


def _measure_words(
    corpus: EmbeddedCorpus,
    words: Sequence[str],
    n_permutations: int | None,
    max_inflations: Mapping[Term, float],
    threads: int,
) -> pd.DataFrame:
    """Measure the words in parallel, for each term that is a key of `max_inflations`."""
    terms, n_documents = list(max_inflations), len(corpus.design.unit_ids)
    # A frequent word has a mean embedding for nearly every document, so cap the number of mean
    # embeddings in memory at once.
    memory = WeightedSemaphore(max(n_documents, _MAX_MEANS_IN_MEMORY))

    def measure_word(word: str) -> list[Measurement]:
        occurrences = corpus.find_occurrences(word)
        with memory.reserve(min(len(occurrences), n_documents)):
            document_means = corpus.embed_occurrences(occurrences)
            measurements = [
                measure(
                    corpus,
                    word,
                    document_means,
                    term,
                    n_permutations,
                    max_inflation,
                    overwrite=term is terms[-1],
                )
                for term, max_inflation in max_inflations.items()
            ]
        advance(1)
        return measurements

    # Measuring a rare word runs mostly Python code, where threads would contend for the GIL, so all
    # rare words form a single task.
    rare_words = [word for word in words if corpus.counts[word] < _RARE_WORD_COUNT]
    tasks = [rare_words, *([word] for word in words if corpus.counts[word] >= _RARE_WORD_COUNT)]
    is_full_test = not n_permutations  # callers limit the permutations if they need no p-value
    with progress("testing" if is_full_test else "measuring", len(words), "word") as advance:
        results = run_in_threads(lambda task: list(map(measure_word, task)), tasks, threads)
    by_word = dict(zip(chain(*tasks), chain(*results), strict=True))
    rows = chain.from_iterable(by_word[word] for word in words)
    return pd.DataFrame([vars(row) | {"term": row.term.name} for row in rows])


def select_baseline_words(corpus: EmbeddedCorpus) -> Sequence[str]:
    """Return an evenly spaced sample of the most frequent words, skipping the top 2.5% of them.

    The sample does not depend on which words are tested, so neither does any word's `change`.
    """
    top_words = [word for word, _ in corpus.counts.most_common(_MAX_BASELINE_RANK)]
    return top_words[len(top_words) // 40 :: max(1, len(top_words) // _N_BASELINE_WORDS)]


def _estimate_max_inflation(baseline: pd.DataFrame) -> float:
    """Estimate an upper bound on the variance inflation from texts that span several blocks.

    As in genomic control (Devlin and Roeder 1999), each baseline word gives an inflation factor:
    the ratio of its Σβ² to its sampling noise. Only the most frequent baseline words are used,
    because they have the least noise and so show inflation best. Topic-specific words suffer more
    inflation than the median word, so the bound is the cube of the median factor.
    """
    if len(baseline) < MIN_BASELINE_WORDS:
        return np.inf
    most_frequent = baseline.nlargest(_N_INFLATION_WORDS, "occurrences")
    factors = 1 + most_frequent["distance"] / np.maximum(most_frequent["noise"], _TINY)
    return float(max(1, factors.median()) ** 3)


def _change_scores(rows: pd.DataFrame, baseline: pd.DataFrame) -> _Floats:
    """Return the ranking score `change`, in standard deviations above the baseline words.

    The score is a sum of two z-scores, because the sum ranks words better than either alone
    (Kutuzov et al. 2022). One is for the distance between the group means. The other is for the
    average pairwise distance (APD) between the groups' occurrences, which also detects a word that
    gains senses. `rows` and `baseline` hold the measurements of a single term.
    """
    if len(baseline) < MIN_BASELINE_WORDS:
        return np.asarray(rows["distance"] / rows["null_sd"])
    median = max(0, baseline["distance"].median())
    between_sd = _between_word_sd(
        baseline["distance"].to_numpy() - median, baseline["null_sd"].to_numpy()
    )
    distance_scores = (rows["distance"] - median) / np.hypot(rows["null_sd"], between_sd)
    # The APD also reflects variation within a group, so it is weak evidence on its own. Weight it
    # by the reliability of the distance between the group means.
    reliability = between_sd**2 / (between_sd**2 + rows["null_sd"] ** 2)
    return np.asarray(distance_scores + _APD_WEIGHT * reliability * _apd_scores(rows, baseline))


def excess_test(rows: pd.DataFrame, baseline: pd.DataFrame) -> _Floats:
    """Test whether each row's distance is larger than is usual for baseline words (one-sided).

    Returns two columns: the median baseline distance, and the p-value. Σβ² is skewed like a
    chi-square variable, so the test uses its cube root, which is approximately normal (Wilson and
    Hilferty 1931).
    """
    if len(baseline) < MIN_BASELINE_WORDS:
        return np.full((len(rows), 2), np.nan)
    median, between_sd = _empirical_null(baseline)
    excess, standard_error = _excess_over_baseline(rows, median)
    # A distance above the median is also above zero, so this p-value must be at least `rows["p"]`.
    p = np.maximum(ndtr(-excess / np.hypot(standard_error, between_sd)), rows["p"])
    return np.column_stack([np.where(rows["distance"].isna(), np.nan, median), p])


def _empirical_null(baseline: pd.DataFrame) -> tuple[float, float]:
    """Estimate the median and the between-word standard deviation of the baseline distances."""
    median = max(0, baseline["distance"].median())
    return median, max(
        _between_word_sd(*_excess_over_baseline(baseline, median)), _MIN_RELATIVE_SD * median
    )


def _excess_over_baseline(rows: pd.DataFrame, median: float) -> tuple[_Floats, _Floats]:
    """Return each row's excess and the standard error of the excess, both in units of distance.

    The excess is corrected for skew, by taking the cube root of Σβ² and rescaling.
    """
    squared_norm = np.maximum(rows["distance"] + rows["noise"], _TINY)
    expected = np.maximum(median + rows["noise"], _TINY)
    # The variance of the distance grows in proportion to the true effect. Under the empirical null,
    # the true effect is `median`.
    effect_variance = (
        np.maximum(rows["variance"] - 2 * rows["null_sd"] ** 2, 0) * median / squared_norm
    )
    excess = 3 * expected * (np.cbrt(squared_norm / expected) - 1)
    return np.asarray(excess), np.asarray(np.sqrt(rows["null_sd"] ** 2 + effect_variance))


def _between_word_sd(deviations: _Floats, standard_errors: _Floats) -> float:
    """Robustly estimate the between-word standard deviation, net of each word's sampling error.

    The model is deviation ~ Normal(0, sd² + standard_error²). Under it, half of all words have
    |deviation| ≤ 0.6745 √(sd² + standard_error²). So set the two sides equal, solve for sd² for
    each word, and take the median.
    """
    variance_estimates = (deviations / _NORMAL_QUARTILE) ** 2 - standard_errors**2
    return float(np.sqrt(max(0, np.median(variance_estimates))))


def _apd_scores(rows: pd.DataFrame, baseline: pd.DataFrame) -> _Floats:
    """Return robust z-scores of the APD, relative to baseline words of the same frequency."""
    # For two groups of equal size, the mean cosine across groups is mean_cosine - distance / 4.
    apd, baseline_apd = (
        1 - table["mean_cosine"] + table["distance"] / 4 for table in (rows, baseline)
    )
    baseline_log_counts = np.log(baseline["occurrences"])
    coefficients = np.linalg.lstsq(np.vander(baseline_log_counts, 2), baseline_apd)[0]
    residual_sd = (
        np.median(np.abs(baseline_apd - np.polyval(coefficients, baseline_log_counts)))
        / _NORMAL_QUARTILE
    )
    log_counts = np.log(rows["occurrences"].clip(1, baseline["occurrences"].max()))
    return np.asarray((apd - np.polyval(coefficients, log_counts)) / max(residual_sd, 1e-3))
