"""The first study's results in plain sentences, for a reader who knows none of its terms."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from countbridge._report.numbers import fixed, listed, percent, signed, span, whole
from countbridge._stats.corrections import holm
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.tables import StudyTables, last_scores, mean_difference, where
from countbridge._studies.claims import LEVEL, dissent, tally

_CORPORA = {
    "nltk": "a mixture of English news, fiction, speeches and web text",
    "quick": "some Wikipedia articles and Australian news",
    "text8": "text8, from Wikipedia",
    "wikitext103": "WikiText-103, from Wikipedia",
}
_SOURCES = {
    "raw": "as they are (RAW)",
    "log": "as logarithms (LOG)",
    "ppmi": "by how far they exceed chance (PPMI)",
}
_TARGETS = {
    "sgns": "word2vec's skip-gram model (SGNS)",
    "cbow": "word2vec's CBOW",
    "svd": "compressed counts (SVD)",
}
_LARGE_SHARE = 1 / 3


def what_was_run(study: StudyTables, corpus: str | None) -> str:
    """The opening paragraph. `corpus` is the name of a built-in one."""
    facts = study.facts
    return (
        f"This run read {_CORPORA.get(corpus or '', 'your text')}: {facts['tokens']:,} occurrences "
        f"of {facts['words']:,} words. {vectors_explained(study.sources, study.targets)} As in "
        "Bollegala et al. (2017), a linear map was fitted from the counts to the trained vectors, "
        f"and tested on {facts['further'] or facts['test']:,} words that it had not seen."
    )


def vectors_explained(sources: Iterable[str], targets: Iterable[str]) -> str:
    """Two sentences that define the two kinds of vector, and the names that each goes by."""
    ways = listed(_SOURCES.get(source, f"as {title(source)}") for source in sources)
    models = listed(_TARGETS.get(target, title(target)) for target in targets)
    return (
        f"A word's count vector says how often other words occur near it; counts were taken "
        f"{ways}. Its trained vector is a compact embedding, here from {models}."
    )


def main_findings(study: StudyTables, claims: pd.DataFrame) -> Iterator[str]:
    """Three to five of them."""
    errors = where(study.further_rmse, method="sgd")
    best = errors.sort_values("r2", ascending=False, kind="stable").iloc[0]
    share = f"{best['r2']:.0%}" if best["r2"] > 0 else "none"
    yield (
        f"Fitted in the paper's way, the best map is from {title(best['source'])} to "
        f"{title(best['target'])}. It explains {share} of the variation in unseen words' vectors. "
        f"That is an R² of {_r2(best['r2'])}, where 1 "
        "is perfect and 0 is no better than guessing the average vector."
    )
    if len(study.sources) > 1:
        yield r2_by_source(study)
    yield (
        "If each word's count vector is first scaled to length 1 (unit rows), R² is "
        f"{_by_source(study, 'sgd_unit')}."
    )
    if scores := benchmark_scores(study):
        yield scores
    yield verdicts(claims)


def r2_by_source(study: StudyTables) -> str:
    """The range of R² over the targets, from the best source to the worst."""
    return f"Depending on the target, R² is {_by_source(study, 'sgd')}."


def _by_source(study: StudyTables, method: str) -> str:
    r2 = where(study.further_rmse, method=method).groupby("source")["r2"]
    order = r2.mean().sort_values(ascending=False, kind="stable").index
    return listed(f"{_r2_span(r2.get_group(source))} from {title(source)}" for source in order)


def _r2_span(values: pd.Series) -> str:
    return "below 0" if values.max() < 0 else span(values, _r2)


def _r2(value: float) -> str:
    return fixed(value, 2)


def best_source_by_solver(study: StudyTables) -> str:
    """Whether the best source turns with the way in which maps are fitted."""
    ways = {"sgd": "SGD", "exact": "the exact solver", "sgd_unit": "SGD on unit rows"}
    errors = study.further_rmse[study.further_rmse["method"].isin(ways)]
    if len(study.sources) == 1:
        r2 = errors.groupby("method", sort=False)["r2"]
        return f"R² is {listed(f'{_r2_span(each)} with {ways[way]}' for way, each in r2)}."
    r2 = errors.pivot(index=["method", "target"], columns="source", values="r2")
    best = r2.fillna(-np.inf).idxmax(axis=1).unstack("method").loc[study.targets]
    parts = []
    for way in (way for way in ways if way in best):
        targets = best.groupby(way, sort=False).groups
        winners = [f"{title(s)} for {listed(map(title, each))}" for s, each in targets.items()]
        said = title(best[way].iloc[0]) if len(winners) == 1 else ", and ".join(winners)
        parts.append(f"With {ways[way]}, the best source is {said}.")
    turns = (best.nunique(axis=1) > 1).any()
    return " ".join(["Yes." if turns else "Not for the choice of a source.", *parts])


def swaying_words(study: StudyTables) -> Iterator[str]:
    """A caution wherever a single word makes much of a map's error."""
    for name, worst in {"test words": study.outliers, study.judges: study.further_outliers}.items():
        if len(swayed := worst[worst["share"] > _LARGE_SHARE]):
            pairs = listed(pair_title(row.source, row.target) for row in swayed.itertuples())
            yield (
                f"One of the {name} ({listed(f'“{word}”' for word in swayed['word'].unique())}) "
                f"makes {span(swayed['share'], percent)} of the squared error of {pairs}, so those "
                "errors say little of a typical word."
            )


def benchmark_scores(study: StudyTables) -> str | None:
    """How predicted vectors score on the paper's sets of word similarity, if any is covered."""
    seen, unseen = (
        last_scores(study.benchmarks, setting, paper.SIMILARITY)
        for setting in ("in_sample", "held_out")
    )
    if seen.empty or unseen.empty:
        return None

    def gap(scores: pd.DataFrame) -> str:
        mean = mean_difference(scores)
        if round(mean, 2) == 0:
            return "the same"
        return f"{fixed(abs(mean), 2)} {'higher' if mean > 0 else 'lower'}"

    return (
        "Vectors can be scored by their correlation with people's ratings of word similarity. "
        f"Beside the trained vectors, those predicted from LOG score {gap(seen)} if the map has "
        f"seen the rated words, and {gap(unseen)} if it has not."
    )


def well_predicted_words(study: StudyTables) -> str:
    """How often a prediction lands nearest to the right word."""
    source, target = study.featured
    ranks = where(study.ranks, source=source, target=target, split="test", band="all").iloc[0]
    tests = where(study.words, split="test").dropna(subset="neighbour_rank")
    halves = tests.groupby(tests["count"].rank(method="first") > len(tests) / 2)
    rare, common = (percent((half["neighbour_rank"] == 1).mean()) for _, half in halves)
    senses = where(study.polysemy, source=source, target=target, split="train")["rho"].dropna()
    return (
        f"For {pair_title(source, target)}, the true vector is among the 100 nearest to the "
        f"prediction for {percent(ranks['top100'])} of the test words. It is the very nearest for "
        f"{common} of their commoner half, and for {rare} of their rarer half."
    ) + "".join(
        f" Among training words of like frequency, the number of senses and the error correlate by "
        f"{signed(rho, 2)}."
        for rho in senses
    )


def related_words(study: StudyTables) -> str:
    """Which groups of words have rows of C that are more alike than chance."""
    source = study.featured[0]
    tests = where(study.group_tests, source=source).dropna(subset="p")
    if tests.empty:
        return "This cannot be tested: no word group has three words in the vocabulary."
    always = pd.Series(holm(tests["p"]) < LEVEL, tests["group"]).groupby("group", sort=False).all()
    alike, others = listed(always.index[always]), listed(always.index[~always])
    if not always.any():
        return (
            f"Not clearly. From {title(source)}, no group is alike beyond chance for every target."
        )
    return (
        f"From {title(source)}, the words of {alike} are more alike than chance for every target."
        + ("" if always.all() else f" For {others}, that is not clear.")
    )


def verdicts(claims: pd.DataFrame) -> str:
    """The count of the paper's verdicts, and of those that depend on the solver."""
    papers = where(claims, origin="paper")
    turning = sum(any(dissent(row)) for row in papers.itertuples())
    said = f" For {turning} of them, another way of fitting the map gives another verdict."
    return tally(papers, "the paper's") + (said if turning else "")


def reach(study: StudyTables) -> str:
    """This corpus's size beside the paper's."""
    ratio = paper.TOKENS / study.facts["tokens"]
    size = (
        f"about {whole(float(f'{ratio:.2g}'))} times as large" if ratio > 2 else "not much larger"
    )
    return (
        f"They are results for this text and these settings. The paper's corpus, ukWaC, is {size}, "
        "so a claim that fails here may hold there. To see what size does, sweep the setting "
        "`corpus_share`."
    )
