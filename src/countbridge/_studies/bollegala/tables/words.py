"""Tables made from each word's error: by part of speech, senses and frequency, and paired tests."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from countbridge._stats.bootstrap import compare_rmse, rmse_interval
from countbridge._stats.corrections import holm
from countbridge._stats.effects import anova, stratified_spearman
from countbridge._studies.bollegala import paper
from countbridge._text.vocabulary import Vocabulary

_RIVALS = ("rand", "zero", "mean", "exact", "sgd_unit")
_PROFILE_BANDS = 20
_FIRST_BAND = 30
_COMMONEST_WORDS = 1000
_LEAST_WORDNET_SHARE = 0.5  # of the commonest words; other languages match fewer, by accident

_Record = dict[str, Any]
_Errors = Mapping[paper.Pair, pd.DataFrame]


def word_tables(
    vocab: Vocabulary,
    split: pd.DataFrame,
    senses: pd.DataFrame | None,
    errors: _Errors,
    dimensions: int,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The tables, by name. `split` and `errors` follow `vocab`. `senses` needs WordNet."""
    words, wordnet = _with_senses(
        split.assign(count=vocab.counts, rank=np.arange(1, len(vocab) + 1)), senses
    )
    by_pair = {
        pair: words.join(errors[pair].filter(["neighbour_rank", "sgd", *_RIVALS]))
        for pair in paper.in_order(errors)
    }
    featured = by_pair[paper.featured_pair(by_pair)].rename(columns={"sgd": "error"})
    return {
        "corpus": _corpus_table(words, wordnet),
        "words": featured[
            ["word", "rank", "count", "split", "error", "neighbour_rank", "pos", "senses"]
        ],
        "word_profile": _profile_table(featured),
        "pos": _pos_table(by_pair, dimensions, seed),
        "pos_anova": _anova_table(by_pair),
        "polysemy": _polysemy_table(by_pair),
        "ranks": _rank_table(by_pair),
        "outliers": _outlier_table(by_pair),
        "paired": pd.DataFrame(_paired_tests(by_pair, seed)),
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
    }
    return pd.DataFrame([facts])


def _profile_table(words: pd.DataFrame) -> pd.DataFrame:
    """Figure 1's trend lines: training words in bands of equal width in the logarithm of rank."""
    training = words[words["split"] == "train"].astype({"senses": float})
    edges = np.unique(
        np.geomspace(min(_FIRST_BAND, len(words)), len(words), _PROFILE_BANDS).round()
    )
    bands = training.groupby(np.searchsorted(edges, training["rank"]))
    return bands[["rank", "error", "neighbour_rank", "senses"]].median().assign(words=bands.size())


def _pos_table(by_pair: _Errors, dimensions: int, seed: int) -> pd.DataFrame:
    rows = []
    for pair, words in by_pair.items():
        for pos, errors in _test_errors_by_pos(words).items():
            interval = rmse_interval(errors, seed=seed)
            rows.append((*pair, pos, len(errors), interval.estimate, interval.low, interval.high))
    columns = ["source", "target", "pos", "words", "rmse", "rmse_low", "rmse_high"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(rmse_per_dim=table["rmse"] / np.sqrt(dimensions))


def _anova_table(by_pair: _Errors) -> pd.DataFrame:
    rows = []
    for (source, target), words in by_pair.items():
        groups = list(_test_errors_by_pos(words).values())
        tested = {"source": source, "target": target, "words": sum(map(len, groups))}
        rows.append(tested | asdict(anova(groups)))
    table = pd.DataFrame(rows)
    return table.assign(p_holm=holm(table["p"]))


def _polysemy_table(by_pair: _Errors) -> pd.DataFrame:
    """Words with many senses are frequent, so the correlation is taken at like frequency."""
    rows = []
    for key, words in _parts(by_pair):
        known = words[words["senses"].notna()]
        found = stratified_spearman(known["senses"].to_numpy(float), known["sgd"], known["rank"])
        rows.append(key | {"words": len(known)} | asdict(found))
    return pd.DataFrame(rows)


def _rank_table(by_pair: _Errors) -> pd.DataFrame:
    """`frequent` words are the same top share of the vocabulary as the paper's 100,000."""
    size = len(next(iter(by_pair.values())))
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


def _outlier_table(by_pair: _Errors) -> pd.DataFrame:
    """Each pair's worst test word, and its share of the squared error, which can be most of it."""
    rows = []
    for pair, words in by_pair.items():
        test = words[words["split"] == "test"]
        errors, worst = test["sgd"], test.loc[test["sgd"].idxmax()]
        share = worst["sgd"] ** 2 / ((errors**2).sum() or np.nan)
        rows.append((*pair, worst["word"], worst["rank"], worst["sgd"], share, errors.median()))
    columns = ["source", "target", "word", "rank", "error", "share", "median_error"]
    return pd.DataFrame(rows, columns=columns)


def _paired_tests(by_pair: _Errors, seed: int) -> Iterator[_Record]:
    """Test RMSE minus a rival's, on the same words: another method, or another source."""
    tests = {pair: words[words["split"] == "test"] for pair, words in by_pair.items()}
    contests = [(pair, "sgd", pair, rival) for pair in tests for rival in _RIVALS]
    contests += [
        (pair, method, rival, method)
        for method in ("sgd", "sgd_unit")
        for pair, rival in combinations(tests, 2)
        if pair[1] == rival[1]
    ]
    for pair, method, rival, rival_method in contests:
        if rival_method not in tests[rival]:
            continue  # the exact solver may be switched off
        ours, theirs = tests[pair][method].to_numpy(), tests[rival][rival_method].to_numpy()
        yield {
            "target": pair[1],
            "source": pair[0],
            "method": method,
            "rival_source": rival[0],
            "rival_method": rival_method,
            "words": len(ours),
        } | asdict(compare_rmse(ours, theirs, seed=seed))


def _parts(by_pair: _Errors) -> Iterator[tuple[_Record, pd.DataFrame]]:
    for (source, target), words in by_pair.items():
        for part in ("train", "test"):
            yield {"source": source, "target": target, "split": part}, words[words["split"] == part]


def _test_errors_by_pos(words: pd.DataFrame) -> dict[str, Any]:
    test = words[words["split"] == "test"]
    found = {pos: test.loc[test["pos"] == pos, "sgd"].to_numpy() for pos in paper.PARTS_OF_SPEECH}
    return {pos: errors for pos, errors in found.items() if len(errors)}


def _with_senses(words: pd.DataFrame, senses: pd.DataFrame | None) -> tuple[pd.DataFrame, str]:
    """The words with `pos` and `senses`, and whether WordNet is `used`, `off` or `uncovered`."""
    blank = words.assign(pos=None, senses=pd.Series(dtype="Int64"))
    if senses is None:
        return blank, "off"
    if words["word"].head(_COMMONEST_WORDS).isin(senses["word"]).mean() < _LEAST_WORDNET_SHARE:
        return blank, "uncovered"
    return words.merge(senses.astype({"senses": "Int64"}), on="word", how="left"), "used"
