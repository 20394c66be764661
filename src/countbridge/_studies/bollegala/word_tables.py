"""The tables about kinds of words, which lie behind Table 3 and Figures 1, 8 and 9.

They relate each word's error to its frequency, part of speech and senses, and test whether related
words have similar rows of C.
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
    Likeness,
    anova,
    eta_squared,
    group_likeness,
    pooled_eta_squared,
    stratified_spearman,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.pair import ABSENT, FURTHER
from countbridge._studies.bollegala.paper import Pair, featured_pair, in_order
from countbridge._studies.claims import LEVEL, judging_set
from countbridge._studies.outputs import FIRST_GROUP_FIGURE, OTHER_SOLVERS, SOLVER_TABLES
from countbridge._text.characters import normalize_word
from countbridge._text.vocabulary import Vocabulary

_PROFILE_BANDS = 20
_FIRST_BAND = 30
_COMMONEST_WORDS = 1000
_MIN_WORDNET_SHARE = 0.5  # of the commonest words; other languages match fewer, by accident

_Record = dict[str, Any]
_Errors = Mapping[paper.Pair, pd.DataFrame]

_RIVALS = ("rand", "zero", "mean", "exact", "unit")

_MIN_WORDS = 3

_TEST_COLUMNS = "source target group words listed cosine chance chance_high p"
_EFFECT_COLUMNS = "source target groups cosine chance chance_high p"
_ROW_COLUMNS = "figure source target group word position dimension weight unit_weight"

_Rows = NDArray[np.int64]


def word_tables(
    vocab: Vocabulary,
    split: pd.DataFrame,
    senses: pd.DataFrame | None,
    errors: _Errors,
    dimensions: Mapping[str, int],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The tables, by name. `split` and `errors` follow `vocab`. `senses` needs WordNet."""
    words, wordnet = with_senses(
        split.assign(count=vocab.counts, rank=np.arange(1, len(vocab) + 1)), senses
    )
    # A target from a file has a split of its own.
    by_pair = {
        pair: errors[pair].join(words.drop(columns=["word", "split"])).query(f"split != '{ABSENT}'")
        for pair in paper.in_order(errors)
    }
    tests = {pair: each[each["split"] == "test"] for pair, each in by_pair.items()}
    featured = by_pair[paper.featured_pair(by_pair)].rename(columns={"sgd": "error"})
    return {
        "corpus": _corpus_table(words, wordnet),
        "words": featured[
            ["word", "rank", "count", "split", "error", "neighbour_rank", "pos", "senses"]
        ],
        "word_profile": _profile_table(featured),
        "polysemy": _polysemy_table(by_pair),
        "ranks": _rank_table(by_pair, len(vocab)),
        "pos_effect": _pos_effect_table(by_pair, seed),
        **unseen_tables(tests, dimensions, seed),
        **unseen_tables(_judging_words(by_pair), dimensions, seed, prefix="further_"),
        **_solver_tables(by_pair, seed),
    }


def _solver_tables(by_pair: _Errors, seed: int) -> dict[str, pd.DataFrame]:
    """The tables that judge claims about errors, with each other solver's errors for SGD's."""
    tables: dict[str, list[pd.DataFrame]] = {name: [] for name in SOLVER_TABLES}
    for method in OTHER_SOLVERS:
        swapped = {
            pair: words.filter(["split", "rank", "pos", "senses", "zero", "rand", method]).rename(
                columns={method: "sgd"}
            )
            for pair, words in by_pair.items()
            if method in words
        }
        if swapped:
            further = _judging_words(swapped)
            paired = pd.DataFrame(_paired_tests(further, seed)).replace(
                {"rival_method": {"sgd": method}}
            )
            parts = paired, _anova_table(further, seed), _polysemy_table(swapped)
            for name, part in zip(SOLVER_TABLES, parts, strict=True):
                tables[name].append(part.assign(method=method))
    return {name: pd.concat(parts) for name, parts in tables.items()}


def _judging_words(by_pair: _Errors) -> _Errors:
    return {
        pair: each[each["split"] == judging_set(each["split"])] for pair, each in by_pair.items()
    }


def _corpus_table(words: pd.DataFrame, wordnet: str) -> pd.DataFrame:
    training = words["split"] == "train"
    facts = {
        "tokens": words["count"].sum(),
        "words": len(words),
        "least_count": words["count"].min(),
        "median_count": round(words["count"].median()),
        **{part: (words["split"] == part).sum() for part in ("train", "validation", "test")},
        "held_out": (training & words["in_benchmark"].astype(bool)).sum(),
        "wordnet": wordnet,
        "further": (words["split"] == FURTHER).sum(),
    }
    return pd.DataFrame([facts])


def _profile_table(words: pd.DataFrame) -> pd.DataFrame:
    """Figure 1's trend lines: training words in bands of equal width in the logarithm of rank."""
    training = words[words["split"] == "train"].astype({"senses": float})
    last = words["rank"].max()
    edges = np.unique(np.geomspace(min(_FIRST_BAND, last), last, _PROFILE_BANDS).round())
    bands = training.groupby(np.searchsorted(edges, training["rank"]))
    return bands[["rank", "error", "neighbour_rank", "senses"]].median().assign(words=bands.size())


def _polysemy_table(by_pair: _Errors) -> pd.DataFrame:
    """Words with many senses are frequent, so the correlation is taken at like frequency."""
    rows = []
    for key, words in _parts(by_pair):
        known = words[words["senses"].notna()]
        found = stratified_spearman(known["senses"].to_numpy(float), known["sgd"], known["rank"])
        rows.append(key | {"words": len(known)} | asdict(found))
    return pd.DataFrame(rows)


def _rank_table(by_pair: _Errors, size: int) -> pd.DataFrame:
    """`frequent` words are the same top share of the vocabulary as the paper's 100,000."""
    limit = min(paper.FREQUENT_WORDS, round(size * paper.FREQUENT_WORDS / paper.WORDS))
    rows = []
    for key, words in _parts(by_pair):
        for band, up_to in (("frequent", limit), ("all", size)):
            ranks = words.loc[words["rank"] <= up_to, "neighbour_rank"].dropna()
            measured = {
                "words": len(ranks),
                "median_rank": ranks.median(),
                "top1": (ranks == 1).mean(),
                "top100": (ranks <= 100).mean(),
            }
            rows.append(key | {"band": band, "up_to": up_to} | measured)
    return pd.DataFrame(rows)


def _parts(by_pair: _Errors) -> Iterator[tuple[_Record, pd.DataFrame]]:
    for (source, target), words in by_pair.items():
        for part in ("train", "test"):
            yield {"source": source, "target": target, "split": part}, words[words["split"] == part]


def with_senses(words: pd.DataFrame, senses: pd.DataFrame | None) -> tuple[pd.DataFrame, str]:
    """The words with `pos` and `senses`, and whether WordNet is `used`, `off` or `uncovered`."""
    blank = words.assign(pos=None, senses=pd.Series(dtype="Int64"))
    if senses is None:
        return blank, "off"
    if words["word"].head(_COMMONEST_WORDS).isin(senses["word"]).mean() < _MIN_WORDNET_SHARE:
        return blank, "uncovered"
    return words.merge(senses.astype({"senses": "Int64"}), on="word", how="left"), "used"


def unseen_tables(
    by_pair: _Errors, dimensions: Mapping[str, int], seed: int, prefix: str = ""
) -> dict[str, pd.DataFrame]:
    """The tables, by name. Each pair has a row for each word, with its errors, `rank` and `pos`."""
    return {
        f"{prefix}pos": _pos_table(by_pair, dimensions, seed),
        f"{prefix}pos_anova": _anova_table(by_pair, seed),
        f"{prefix}outliers": _outlier_table(by_pair),
        f"{prefix}paired": pd.DataFrame(_paired_tests(by_pair, seed)),
    }


def _pos_table(by_pair: _Errors, dimensions: Mapping[str, int], seed: int) -> pd.DataFrame:
    rows = []
    for pair, words in by_pair.items():
        for pos, errors in _errors_by_pos(words).items():
            interval = rmse_interval(errors, seed=seed)
            rows.append((*pair, pos, len(errors), interval.estimate, interval.low, interval.high))
    columns = ["source", "target", "pos", "words", "rmse", "rmse_low", "rmse_high"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(rmse_per_dim=table["rmse"] / table["target"].map(dimensions) ** 0.5)


def _anova_table(by_pair: _Errors, seed: int) -> pd.DataFrame:
    rows, sizes = [], []
    for (source, target), words in by_pair.items():
        groups = list(_errors_by_pos(words).values())
        tested = {"source": source, "target": target, "words": sum(map(len, groups))}
        rows.append(tested | asdict(anova(groups)))
        sizes.append(eta_squared(groups, seed))
    table = pd.DataFrame(rows)
    return table.assign(
        p_holm=holm(table["p"]),
        eta2_low=[size.low for size in sizes],
        eta2_high=[size.high for size in sizes],
        significant=1.0 * (table["p"] < LEVEL),  # pooled, it is the share of the seeds
    )


def _pos_effect_table(by_pair: _Errors, seed: int) -> pd.DataFrame:
    """One η² for all pairs, at like frequency. The words that judge come before the test words."""
    rows, first = [], next(iter(by_pair.values()))
    for split in dict.fromkeys([judging_set(first["split"]), "test"]):
        known = [each[(each["split"] == split) & each["pos"].notna()] for each in by_pair.values()]
        for method in (each for each in ("sgd", *OTHER_SOLVERS) if each in first):
            samples = [
                (each[method].to_numpy(), each["pos"].to_numpy(str), each["rank"].to_numpy())
                for each in known
            ]
            found = astuple(pooled_eta_squared(samples, seed))
            rows.append((method, split, min(map(len, known)), *found))
    return pd.DataFrame(rows, columns=["method", "split", "words", "eta2", "low", "high"])


def _outlier_table(by_pair: _Errors) -> pd.DataFrame:
    """Each pair's worst test word, and its share of the squared error, which can be most of it."""
    rows = []
    for pair, test in by_pair.items():
        errors, worst = test["sgd"], test.loc[test["sgd"].idxmax()]
        share = worst["sgd"] ** 2 / ((errors**2).sum() or np.nan)
        rows.append((*pair, worst["word"], worst["rank"], worst["sgd"], share, errors.median()))
    columns = ["source", "target", "word", "rank", "error", "share", "median_error"]
    return pd.DataFrame(rows, columns=columns)


def _paired_tests(tests: _Errors, seed: int) -> Iterator[dict[str, Any]]:
    """Test RMSE minus a rival's, on the same words: another method, or another source."""
    contests = [(pair, "sgd", pair, rival) for pair in tests for rival in _RIVALS]
    contests += [
        (pair, method, rival, method)
        for method in ("sgd", "unit")
        for pair, rival in combinations(tests, 2)
        if pair[1] == rival[1]
    ]
    for pair, method, rival, rival_method in contests:
        if rival_method not in tests[rival]:
            continue  # the exact solver may be switched off
        ours, theirs = tests[pair][method].to_numpy(), tests[rival][rival_method].to_numpy()
        ratio = rmse_log_ratio(ours, theirs, seed=seed)
        yield {
            "target": pair[1],
            "source": pair[0],
            "method": method,
            "rival_source": rival[0],
            "rival_method": rival_method,
            "words": len(ours),
            **asdict(compare_rmse(ours, theirs, seed=seed)),
            "log_ratio": ratio.estimate,
            "log_ratio_low": ratio.low,
            "log_ratio_high": ratio.high,
        }


def _errors_by_pos(test: pd.DataFrame) -> dict[str, Any]:
    found = {pos: test.loc[test["pos"] == pos, "sgd"].to_numpy() for pos in paper.PARTS_OF_SPEECH}
    return {pos: errors for pos, errors in found.items() if len(errors)}


def group_tables(
    vocabulary: Vocabulary,
    fits: Mapping[Pair, Fit],
    groups: Mapping[str, Sequence[str]],
    figures: Sequence[Sequence[str]],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """`group_tests` and `group_effect` for every pair, and `group_rows` for the featured one."""
    rows = {name: _known_rows(words, vocabulary.index) for name, words in groups.items()}
    testable = [members for members in rows.values() if len(members) >= _MIN_WORDS]
    tests, effects, drawn = [], [], []
    for pair in in_order(fits):
        weights = fits[pair].at().weights
        if testable:
            effects.append(
                (*pair, len(testable), *astuple(group_likeness(weights, testable, seed)))
            )
        for name, members in rows.items():
            likeness = Likeness(np.nan, np.nan, np.nan, np.nan)
            if len(members) >= _MIN_WORDS:
                likeness = group_likeness(weights, [members], seed)
            tests.append((*pair, name, len(members), len(set(groups[name])), *astuple(likeness)))
        if pair == featured_pair(fits):
            for number, names in enumerate(figures, start=FIRST_GROUP_FIGURE):
                shown = {name: rows[name] for name in names}
                cells = ordered_cells(weights, shown, vocabulary.words)
                drawn += [(number, *pair, *cell) for cell in cells]
    return {
        "group_tests": pd.DataFrame(tests, columns=_TEST_COLUMNS.split()),
        "group_effect": pd.DataFrame(effects, columns=_EFFECT_COLUMNS.split()),
        "group_rows": pd.DataFrame(drawn, columns=_ROW_COLUMNS.split()),
    }


def ordered_cells(
    weights: NDArray[Any], groups: Mapping[str, _Rows], words: Sequence[str]
) -> Iterator[tuple[str, str, int, int, float, float]]:
    """Two groups' rows, with dimensions from the most to the least in favour of the first group."""
    units = {name: unit_rows(weights[rows]) for name, rows in groups.items()}
    first, *others = (block.sum(axis=0) / max(len(block), 1) for block in units.values())
    order = np.argsort(sum(others) - first, kind="stable").tolist()
    for name, rows in groups.items():
        for row, unit in zip(rows, units[name], strict=True):
            for position, dimension in enumerate(order):
                values = float(weights[row, dimension]), float(unit[dimension])
                yield name, words[row], position, dimension, *values


def _known_rows(words: Sequence[str], index: Mapping[str, int]) -> _Rows:
    rows = (index.get(word, index.get(normalize_word(word))) for word in words)
    return np.array([row for row in dict.fromkeys(rows) if row is not None], dtype=np.int64)
