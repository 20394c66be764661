"""Word-level analyses for Table 3 and Figures 1, 8 and 9 of Bollegala et al. (2017).

A linear map predicts an embedding (the target) from a count matrix (the source), and these two form
a *pair*. The map is a matrix C with one row per context word. The analyses relate each word's
prediction error to its frequency, part of speech and number of senses. They also test whether
related context words have similar rows in C.

A pair's table of errors has one row per word, and these columns among others:

- `sgd`, `exact` and `unit`: the error of each solver's map. `sgd` is the paper's solver, `exact` is
  ridge regression, and `unit` is ridge regression with the source's rows scaled to unit length.
- `rand`, `zero` and `mean`: the errors of the baselines (see pair_tables.py).
- `rank`: the word's frequency rank, which `word_tables` adds.
- `neighbour_rank`: the position of the true vector among the prediction's nearest neighbours.

The *further test set* is a second sample of unseen words. The *evaluation words* are that set, or
the test set if a pair has no further one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._native.matrices import unit_rows
from countbridge._solvers.linear_map import Fit
from countbridge._stats.bootstrap import compare_rmse, rmse_interval, rmse_log_ratio
from countbridge._stats.corrections import holm
from countbridge._stats.effects import (
    GroupSimilarity,
    anova,
    eta_squared,
    group_similarity,
    pooled_eta_squared,
    stratified_spearman,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.pair import ABSENT, FURTHER_TEST
from countbridge._studies.bollegala.paper import Pair, primary_pair, sort_pairs
from countbridge._studies.claims import SIGNIFICANCE_LEVEL, evaluation_split
from countbridge._studies.outputs import (
    ALTERNATIVE_SOLVERS,
    FIRST_GROUP_FIGURE_NUMBER,
    SOLVER_TABLES,
)
from countbridge._text.characters import normalize_word
from countbridge._text.vocabulary import Vocabulary

# Figure 1's trend lines group the words into bins by frequency rank.
_N_TREND_BINS = 20
_FIRST_TREND_BIN_SIZE = 30
# WordNet is used only if it covers enough of the most frequent words. Text in other languages
# matches some entries by accident, but stays below this coverage threshold.
_N_COVERAGE_WORDS = 1000
_MIN_WORDNET_COVERAGE = 0.5

_Record = dict[str, Any]
_ErrorsByPair = Mapping[paper.Pair, pd.DataFrame]

_METHODS_COMPARED_WITH_SGD = ("rand", "zero", "mean", "exact", "unit")

_MIN_GROUP_SIZE = 3

# `listed` counts a group's words, and `words` counts those in the vocabulary. `chance` and
# `chance_high` are the mean and the 95th percentile of `cosine` for random groups.
_GROUP_TEST_COLUMNS = "source target group words listed cosine chance chance_high p"
_GROUP_EFFECT_COLUMNS = "source target groups cosine chance chance_high p"
_GROUP_ROW_COLUMNS = "figure source target group word position dimension weight unit_weight"

_Rows = NDArray[np.int64]


def word_tables(
    vocab: Vocabulary,
    split: pd.DataFrame,
    senses: pd.DataFrame | None,
    errors: _ErrorsByPair,
    dimensions: Mapping[str, int],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Build all word-level tables, keyed by table name.

    `split` assigns each word to a set, such as "train" or "test". Like the tables in `errors`, it
    is in vocabulary order. `senses` has WordNet's part of speech and number of senses for each
    word, or is None if WordNet is off. `dimensions` gives each target's number of dimensions.

    Figure 1's tables cover a single pair, which is chosen by `paper.primary_pair`.
    """
    words, wordnet_status = add_wordnet_columns(
        split.assign(count=vocab.counts, rank=np.arange(1, len(vocab) + 1)), senses
    )
    # Take `split` from `errors`, not `words`, because a target read from a file has its own split.
    by_pair = {
        pair: errors[pair].join(words.drop(columns=["word", "split"])).query(f"split != '{ABSENT}'")
        for pair in paper.sort_pairs(errors)
    }
    test_words = {pair: table[table["split"] == "test"] for pair, table in by_pair.items()}
    figure_words = by_pair[paper.primary_pair(by_pair)].rename(columns={"sgd": "error"})
    return {
        "corpus": _corpus_table(words, wordnet_status),
        "words": figure_words[
            ["word", "rank", "count", "split", "error", "neighbour_rank", "pos", "senses"]
        ],
        "word_profile": _trend_table(figure_words),
        "polysemy": _polysemy_table(by_pair),
        "ranks": _rank_table(by_pair, len(vocab)),
        "pos_effect": _pos_effect_table(by_pair, seed),
        **_test_set_tables(test_words, dimensions, seed),
        **_test_set_tables(_select_evaluation_words(by_pair), dimensions, seed, prefix="further_"),
        **_solver_tables(by_pair, seed),
    }


def _solver_tables(by_pair: _ErrorsByPair, seed: int) -> dict[str, pd.DataFrame]:
    """Repeat the paired tests, the ANOVA and the polysemy analysis for each alternative to SGD."""
    tables: dict[str, list[pd.DataFrame]] = {name: [] for name in SOLVER_TABLES}
    for method in ALTERNATIVE_SOLVERS:
        # The analyses read the column `sgd`, so give this solver's errors that name.
        solver_errors = {
            pair: words.filter(["split", "rank", "pos", "senses", "zero", "rand", method]).rename(
                columns={method: "sgd"}
            )
            for pair, words in by_pair.items()
            if method in words
        }
        if solver_errors:
            evaluation_words = _select_evaluation_words(solver_errors)
            paired = pd.DataFrame(_paired_tests(evaluation_words, seed)).replace(
                {"rival_method": {"sgd": method}}
            )
            results = paired, _anova_table(evaluation_words, seed), _polysemy_table(solver_errors)
            for name, result in zip(SOLVER_TABLES, results, strict=True):
                tables[name].append(result.assign(method=method))
    return {name: pd.concat(results) for name, results in tables.items()}


def _select_evaluation_words(by_pair: _ErrorsByPair) -> _ErrorsByPair:
    """Keep only the further test set, or the test set if a pair has no further test set."""
    return {
        pair: words[words["split"] == evaluation_split(words["split"])]
        for pair, words in by_pair.items()
    }


def _corpus_table(words: pd.DataFrame, wordnet_status: str) -> pd.DataFrame:
    is_training = words["split"] == "train"
    stats = {
        "tokens": words["count"].sum(),
        "words": len(words),
        "least_count": words["count"].min(),
        "median_count": round(words["count"].median()),
        **{split: (words["split"] == split).sum() for split in ("train", "validation", "test")},
        # Training words that occur in a benchmark. The "held_out" map is trained without them.
        "held_out": (is_training & words["in_benchmark"].astype(bool)).sum(),
        "wordnet": wordnet_status,
        "further": (words["split"] == FURTHER_TEST).sum(),
    }
    return pd.DataFrame([stats])


def _trend_table(words: pd.DataFrame) -> pd.DataFrame:
    """Compute Figure 1's trend lines: medians over training words in log-spaced rank bins."""
    training = words[words["split"] == "train"].astype({"senses": float})
    max_rank = words["rank"].max()
    edges = np.unique(
        np.geomspace(min(_FIRST_TREND_BIN_SIZE, max_rank), max_rank, _N_TREND_BINS).round()
    )
    bins = training.groupby(np.searchsorted(edges, training["rank"]))
    return bins[["rank", "error", "neighbour_rank", "senses"]].median().assign(words=bins.size())


def _polysemy_table(by_pair: _ErrorsByPair) -> pd.DataFrame:
    """Correlate the number of senses with the error, for each pair and split.

    The correlation is stratified by frequency, because polysemous words tend to be frequent.
    """
    rows = []
    for key, words in _iter_train_and_test(by_pair):
        wordnet_words = words[words["senses"].notna()]
        correlation = stratified_spearman(
            wordnet_words["senses"].to_numpy(float), wordnet_words["sgd"], wordnet_words["rank"]
        )
        rows.append(key | {"words": len(wordnet_words)} | asdict(correlation))
    return pd.DataFrame(rows)


def _rank_table(by_pair: _ErrorsByPair, vocab_size: int) -> pd.DataFrame:
    """Summarise neighbour ranks for frequent words and for all words.

    The paper reports on its 100,000 most frequent words. Here, the frequent words are the same
    fraction of the vocabulary, up to a maximum of 100,000.
    """
    n_frequent = min(
        paper.N_FREQUENT_WORDS, round(vocab_size * paper.N_FREQUENT_WORDS / paper.VOCAB_SIZE)
    )
    rows = []
    for key, words in _iter_train_and_test(by_pair):
        for subset, max_rank in (("frequent", n_frequent), ("all", vocab_size)):
            ranks = words.loc[words["rank"] <= max_rank, "neighbour_rank"].dropna()
            summary = {
                "words": len(ranks),
                "median_rank": ranks.median(),
                "top1": (ranks == 1).mean(),
                "top100": (ranks <= 100).mean(),
            }
            rows.append(key | {"band": subset, "up_to": max_rank} | summary)
    return pd.DataFrame(rows)


def _iter_train_and_test(by_pair: _ErrorsByPair) -> Iterator[tuple[_Record, pd.DataFrame]]:
    """Yield (key columns, words) for the training set and the test set of each pair."""
    for (source, target), words in by_pair.items():
        for split in ("train", "test"):
            yield (
                {"source": source, "target": target, "split": split},
                words[words["split"] == split],
            )


def add_wordnet_columns(
    words: pd.DataFrame, senses: pd.DataFrame | None
) -> tuple[pd.DataFrame, str]:
    """Add the columns `pos` and `senses`, and return the table with the WordNet status.

    The status is "used", "off", or "uncovered" if WordNet contains too few of the corpus's most
    frequent words. The new columns are empty unless the status is "used".
    """
    with_empty_columns = words.assign(pos=None, senses=pd.Series(dtype="Int64"))
    if senses is None:
        return with_empty_columns, "off"
    if words["word"].head(_N_COVERAGE_WORDS).isin(senses["word"]).mean() < _MIN_WORDNET_COVERAGE:
        return with_empty_columns, "uncovered"
    return words.merge(senses.astype({"senses": "Int64"}), on="word", how="left"), "used"


def _test_set_tables(
    by_pair: _ErrorsByPair, dimensions: Mapping[str, int], seed: int, prefix: str = ""
) -> dict[str, pd.DataFrame]:
    """Build the tables for one test set, keyed by prefixed table name.

    Each pair's table must already include the columns `rank` and `pos`.
    """
    return {
        f"{prefix}pos": _pos_table(by_pair, dimensions, seed),
        f"{prefix}pos_anova": _anova_table(by_pair, seed),
        f"{prefix}outliers": _outlier_table(by_pair),
        f"{prefix}paired": pd.DataFrame(_paired_tests(by_pair, seed)),
    }


def _pos_table(by_pair: _ErrorsByPair, dimensions: Mapping[str, int], seed: int) -> pd.DataFrame:
    """Compute each pair's RMSE by part of speech."""
    rows = []
    for pair, words in by_pair.items():
        for pos, errors in _errors_by_pos(words).items():
            interval = rmse_interval(errors, seed=seed)
            rows.append((*pair, pos, len(errors), interval.estimate, interval.low, interval.high))
    columns = ["source", "target", "pos", "words", "rmse", "rmse_low", "rmse_high"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(rmse_per_dim=table["rmse"] / table["target"].map(dimensions) ** 0.5)


def _anova_table(by_pair: _ErrorsByPair, seed: int) -> pd.DataFrame:
    """Run a one-way ANOVA of error by part of speech for each pair."""
    rows, effect_sizes = [], []
    for (source, target), words in by_pair.items():
        groups = list(_errors_by_pos(words).values())
        row = {"source": source, "target": target, "words": sum(map(len, groups))}
        rows.append(row | asdict(anova(groups)))
        effect_sizes.append(eta_squared(groups, seed))
    table = pd.DataFrame(rows)
    return table.assign(
        p_holm=holm(table["p"]),
        eta2_low=[eta2.low for eta2 in effect_sizes],
        eta2_high=[eta2.high for eta2 in effect_sizes],
        # A float, so that its mean over seeds is the fraction of seeds with a significant result.
        significant=1.0 * (table["p"] < SIGNIFICANCE_LEVEL),
    )


def _pos_effect_table(by_pair: _ErrorsByPair, seed: int) -> pd.DataFrame:
    """Compute η² for part of speech, stratified by frequency and averaged over the pairs.

    The table has a row for each test set and solver. Any further test set comes first, because the
    paper's claim about part of speech is judged on the first row.
    """
    rows, first_table = [], next(iter(by_pair.values()))
    for split in dict.fromkeys([evaluation_split(first_table["split"]), "test"]):
        tagged_words_by_pair = [
            words[(words["split"] == split) & words["pos"].notna()] for words in by_pair.values()
        ]
        for method in (name for name in ("sgd", *ALTERNATIVE_SOLVERS) if name in first_table):
            samples = [
                (words[method].to_numpy(), words["pos"].to_numpy(str), words["rank"].to_numpy())
                for words in tagged_words_by_pair
            ]
            eta2 = astuple(pooled_eta_squared(samples, seed))
            rows.append((method, split, min(map(len, tagged_words_by_pair)), *eta2))
    return pd.DataFrame(rows, columns=["method", "split", "words", "eta2", "low", "high"])


def _outlier_table(by_pair: _ErrorsByPair) -> pd.DataFrame:
    """Find each pair's worst-predicted word, and its fraction of the total squared error."""
    rows = []
    for pair, words in by_pair.items():
        errors, worst = words["sgd"], words.loc[words["sgd"].idxmax()]
        fraction = worst["sgd"] ** 2 / ((errors**2).sum() or np.nan)
        rows.append((*pair, worst["word"], worst["rank"], worst["sgd"], fraction, errors.median()))
    columns = ["source", "target", "word", "rank", "error", "share", "median_error"]
    return pd.DataFrame(rows, columns=columns)


def _paired_tests(by_pair: _ErrorsByPair, seed: int) -> Iterator[dict[str, Any]]:
    """Yield paired bootstrap comparisons of RMSE between methods and between sources.

    Each difference is the RMSE of (`source`, `method`) minus that of (`rival_source`,
    `rival_method`).
    """
    comparisons = [
        (pair, "sgd", pair, other_method)
        for pair in by_pair
        for other_method in _METHODS_COMPARED_WITH_SGD
    ]
    comparisons += [
        (pair, method, other_pair, method)
        for method in ("sgd", "unit")
        for pair, other_pair in combinations(by_pair, 2)
        if pair[1] == other_pair[1]  # same target
    ]
    for pair, method, other_pair, other_method in comparisons:
        if other_method not in by_pair[other_pair]:
            continue  # the exact solver may be disabled
        errors = by_pair[pair][method].to_numpy()
        other_errors = by_pair[other_pair][other_method].to_numpy()
        log_ratio = rmse_log_ratio(errors, other_errors, seed=seed)
        yield {
            "target": pair[1],
            "source": pair[0],
            "method": method,
            "rival_source": other_pair[0],
            "rival_method": other_method,
            "words": len(errors),
            **asdict(compare_rmse(errors, other_errors, seed=seed)),
            "log_ratio": log_ratio.estimate,
            "log_ratio_low": log_ratio.low,
            "log_ratio_high": log_ratio.high,
        }


def _errors_by_pos(words: pd.DataFrame) -> dict[str, Any]:
    by_pos = {
        pos: words.loc[words["pos"] == pos, "sgd"].to_numpy() for pos in paper.PARTS_OF_SPEECH
    }
    return {pos: errors for pos, errors in by_pos.items() if len(errors)}


def group_tables(
    vocabulary: Vocabulary,
    fits: Mapping[Pair, Fit],
    groups: Mapping[str, Sequence[str]],
    figures: Sequence[Sequence[str]],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Test whether the words in each group of related words have similar rows of C.

    Each entry of `figures` names two groups to compare in a heatmap. Three tables are returned:

    - `group_tests`: one permutation test per pair and group.
    - `group_effect`: one permutation test per pair, over all groups together.
    - `group_rows`: the cells of each heatmap, for the pair chosen by `primary_pair`.
    """
    rows_by_group = {
        name: _vocabulary_rows(words, vocabulary.index) for name, words in groups.items()
    }
    testable_groups = [rows for rows in rows_by_group.values() if len(rows) >= _MIN_GROUP_SIZE]
    tests, effects, figure_cells = [], [], []
    for pair in sort_pairs(fits):
        weights = fits[pair].map_after().weights
        if testable_groups:
            similarity = group_similarity(weights, testable_groups, seed)
            effects.append((*pair, len(testable_groups), *astuple(similarity)))
        for name, rows in rows_by_group.items():
            similarity = GroupSimilarity(np.nan, np.nan, np.nan, np.nan)
            if len(rows) >= _MIN_GROUP_SIZE:
                similarity = group_similarity(weights, [rows], seed)
            tests.append((*pair, name, len(rows), len(set(groups[name])), *astuple(similarity)))
        if pair == primary_pair(fits):
            for number, names in enumerate(figures, start=FIRST_GROUP_FIGURE_NUMBER):
                figure_groups = {name: rows_by_group[name] for name in names}
                cells = heatmap_cells(weights, figure_groups, vocabulary.words)
                figure_cells += [(number, *pair, *cell) for cell in cells]
    return {
        "group_tests": pd.DataFrame(tests, columns=_GROUP_TEST_COLUMNS.split()),
        "group_effect": pd.DataFrame(effects, columns=_GROUP_EFFECT_COLUMNS.split()),
        "group_rows": pd.DataFrame(figure_cells, columns=_GROUP_ROW_COLUMNS.split()),
    }


def heatmap_cells(
    weights: NDArray[Any], groups: Mapping[str, _Rows], words: Sequence[str]
) -> Iterator[tuple[str, str, int, int, float, float]]:
    """Yield (group, word, position, dimension, weight, normalised weight) for two groups' rows.

    Each dimension is scored by the first group's mean normalised weight minus the second group's.
    `position` is the dimension's index after sorting by decreasing score.
    """
    normalised = {name: unit_rows(weights[rows]) for name, rows in groups.items()}
    first_mean, *other_means = (
        block.sum(axis=0) / max(len(block), 1) for block in normalised.values()
    )
    order = np.argsort(sum(other_means) - first_mean, kind="stable").tolist()
    for name, rows in groups.items():
        for row, normalised_row in zip(rows, normalised[name], strict=True):
            for position, dimension in enumerate(order):
                values = float(weights[row, dimension]), float(normalised_row[dimension])
                yield name, words[row], position, dimension, *values


def _vocabulary_rows(words: Sequence[str], index: Mapping[str, int]) -> _Rows:
    """Return the distinct rows of these words, skipping any that are out of vocabulary."""
    rows = (index.get(word, index.get(normalize_word(word))) for word in words)
    return np.array([row for row in dict.fromkeys(rows) if row is not None], dtype=np.int64)
