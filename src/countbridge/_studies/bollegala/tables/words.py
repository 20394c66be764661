"""Tables made from each word's error, with its frequency and senses."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from countbridge._stats.effects import stratified_spearman
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.split import ABSENT, FURTHER, judging_set
from countbridge._studies.bollegala.tables.unseen import unseen_tables
from countbridge._text.vocabulary import Vocabulary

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
    further = {
        pair: each[each["split"] == judging_set(each["split"])] for pair, each in by_pair.items()
    }
    featured = by_pair[paper.featured_pair(by_pair)].rename(columns={"sgd": "error"})
    return {
        "corpus": _corpus_table(words, wordnet),
        "words": featured[
            ["word", "rank", "count", "split", "error", "neighbour_rank", "pos", "senses"]
        ],
        "word_profile": _profile_table(featured),
        "polysemy": _polysemy_table(by_pair),
        "ranks": _rank_table(by_pair, len(vocab)),
        **unseen_tables(tests, dimensions, seed),
        **unseen_tables(further, dimensions, seed, prefix="further_"),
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
    if words["word"].head(_COMMONEST_WORDS).isin(senses["word"]).mean() < _LEAST_WORDNET_SHARE:
        return blank, "uncovered"
    return words.merge(senses.astype({"senses": "Int64"}), on="word", how="left"), "used"
