"""The first study's results in plain sentences, for a reader who knows none of its terms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd

from countbridge._report.numbers import fixed, listed, percent, span, whole
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.tables import (
    StudyTables,
    as_solved_by,
    last_scores,
    mean_difference,
    source_gap,
    where,
)
from countbridge._studies.claims import tally
from countbridge._studies.outputs import OTHER_SOLVERS, Setup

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
        f"of {facts['words']:,} words. As in Bollegala et al. (2017), a linear map was fitted from "
        f"each word's counts of its neighbours ({listed(map(title, study.sources))}) to its "
        f"trained vector ({listed(map(title, study.targets))}), and tested on unseen words."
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
    """The errors beside the paper's, and the count of the verdicts."""
    errors = where(study.rmse, method="sgd", split="test").set_index(["source", "target"])
    gaps = (errors["relative"] - pd.Series(paper.RELATIVE_ERRORS).reindex(errors.index)).abs()
    beside = (
        f" On average it lies {fixed(gaps.mean(), 2)} from the paper's." if gaps.count() else ""
    )
    yield (
        f"A map's error is {span(errors['relative'], _two_places)} times that of guessing "
        f"zeros.{beside}"
    )
    yield tally(where(claims, origin="paper"), "the paper's")


def _two_places(value: float) -> str:
    return fixed(value, 2)


def r2_by_method(study: StudyTables) -> str:
    """The range of R² over the pairs, for each method."""
    r2 = study.further_rmse.groupby("method")["r2"]
    ranges = (
        f"{span(r2.get_group(method), _two_places)} with `{method}`"
        for method in ("sgd", *OTHER_SOLVERS)
        if method in r2.groups
    )
    return f"R² is {listed(ranges)}."


def best_sources(study: StudyTables, method: str) -> str | None:
    """For each target, the best source, and any that is not significantly worse."""
    judged = study if method == "sgd" else as_solved_by(study, method)
    if judged is None or len(study.sources) == 1:
        return None
    targets = defaultdict(list)
    for target in study.targets:
        errors = where(study.further_rmse, method=method, target=target)
        best = errors.set_index("source")["rmse"].idxmin()
        leaders = (
            title(source)
            for source in study.sources
            if source == best or not source_gap(judged, target, source, best)["log_ratio_low"] > 0
        )
        targets[tuple(leaders)].append(title(target))
    parts = (
        f"{listed(sources)} {'is best' if len(sources) == 1 else 'tie'} for {listed(each)}"
        for sources, each in targets.items()
    )
    return f"With `{method}`, {'; '.join(parts)}."


def influential_word_notes(study: StudyTables) -> Iterator[str]:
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

    curves = where(study.curves, source="log").query("split != 'train'").sort_values("passes")
    errors = curves.groupby("target")["relative"]
    return (
        f"On word similarity, vectors predicted from LOG score {gap(seen)} than the trained ones "
        f"after {span(seen['passes'], whole)} passes if the map has seen the rated words, and "
        f"{gap(unseen)} at the chosen passes if it has not. By the last pass, the error on unseen "
        f"words is {span(errors.last() / errors.min() - 1, percent)} above its lowest."
    ).replace("the same than", "the same as")


def departures(study: StudyTables, setup: Setup) -> Iterator[str]:
    """Where this run differs from the paper's."""
    facts = study.facts
    yield (
        f"The paper's corpus, ukWaC, has {paper.TOKENS:,} tokens and {paper.WORDS:,} words. This "
        f"one has {facts['tokens']:,} and {facts['words']:,}, so a claim that fails here may hold "
        "there. Ranks and analogies are easier among fewer words."
    )
    settings = {
        "the number of dimensions": (setup.dimensions, paper.DIMENSIONS),
        "the window": (setup.window, paper.WINDOW),
        "the count of the rarest word": (facts["least_count"], paper.MIN_COUNT),
        "the number of test words": (facts["test"], paper.HELD_OUT_WORDS),
        "the last pass": (study.curves["passes"].max(), paper.PASSES),
    }
    if other := [f"{name} is {a:,} and not {b:,}" for name, (a, b) in settings.items() if a != b]:
        yield f"Here {'; '.join(other)}."
    yield "The vectors do not come from the original word2vec and GloVe programs."
    yield (
        "The paper names Vowpal Wabbit, but no options. We use its default update, without its "
        "holdout of 10% and its hash collisions."
    )
    yield (
        "Rand is normalised, since the paper's has the same error from every source. It is then "
        "as good as the zero vector."
    )
    judges = f" Errors are judged on {facts['further']:,} further unseen words."
    yield (
        "The rules for the verdicts are ours, and were revised after results on the default corpus "
        f"had been seen.{judges if facts['further'] else ''}"
    )
