"""Prose summaries of the Bollegala study's results, written for non-specialist readers.

The study replicates Bollegala et al. (2017), called "the paper" below. It fits a linear map from
each source (a count matrix) to each target (an embedding). A pair is one source with one target. A
method is the solver that fits a map, such as `sgd`. In table names, `further` refers to the further
test set, a second sample of unseen words.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd

from countbridge._report.formatting import (
    format_fixed,
    format_integer,
    format_list,
    format_percent,
    format_range,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import format_name, format_pair
from countbridge._studies.bollegala.tables import (
    StudyTables,
    compare_sources,
    final_scores,
    mean_score_difference,
    select_rows,
    substitute_solver,
)
from countbridge._studies.claims import summarise_verdicts
from countbridge._studies.outputs import ALTERNATIVE_SOLVERS, ReportSettings

_CORPUS_DESCRIPTIONS = {
    "nltk": "a mixture of English news, fiction, speeches and web text",
    "quick": "a sample of Wikipedia articles and Australian news",
    "text8": "the text8 Wikipedia corpus",
    "wikitext103": "the WikiText-103 Wikipedia corpus",
}
_SOURCE_DESCRIPTIONS = {
    "raw": "raw counts (RAW)",
    "log": "log-transformed counts (LOG)",
    "ppmi": "positive pointwise mutual information (PPMI, a measure of how far a count exceeds "
    "chance)",
}
_TARGET_DESCRIPTIONS = {
    "sgns": "word2vec's skip-gram model with negative sampling (SGNS)",
    "cbow": "word2vec's continuous bag-of-words model (CBOW)",
    "svd": "a truncated singular value decomposition (SVD) of the counts",
}
# A word is reported as influential if it accounts for more than this fraction of the squared error.
_INFLUENTIAL_FRACTION = 1 / 3


def describe_run(study: StudyTables, corpus: str | None) -> str:
    """Return the report's opening paragraph. `corpus` names a built-in corpus, or is None."""
    stats = study.corpus_stats
    return (
        f"This run used {_CORPUS_DESCRIPTIONS.get(corpus or '', 'your corpus')}, with a "
        f"vocabulary of {stats['words']:,} words that covers {stats['tokens']:,} tokens. Following "
        "Bollegala et al. (2017), a linear map was fitted from each word's co-occurrence counts "
        f"({format_list(map(format_name, study.sources))}) to its trained vector "
        f"({format_list(map(format_name, study.targets))}), and evaluated on unseen words."
    )


def describe_vectors(sources: Iterable[str], targets: Iterable[str]) -> str:
    """Return a paragraph that defines count vectors, trained vectors and their abbreviations."""
    weightings = format_list(
        _SOURCE_DESCRIPTIONS.get(source, format_name(source)) for source in sources
    )
    models = format_list(
        _TARGET_DESCRIPTIONS.get(target, format_name(target)) for target in targets
    )
    return (
        "A word's count vector records how often each context word occurs near it. This run uses "
        f"{weightings}. A word's trained vector is a dense, low-dimensional embedding, here from "
        f"{models}."
    )


def main_findings(study: StudyTables, claims: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence on the test errors, and one on how many of the paper's claims hold."""
    errors = select_rows(study.rmse, method="sgd", split="test").set_index(["source", "target"])
    deviations = (errors["relative"] - pd.Series(paper.RELATIVE_ERRORS).reindex(errors.index)).abs()
    if len(errors) > 1:
        error_phrase, comparison_phrase = "maps' test errors are", "These relative errors differ"
    else:
        error_phrase, comparison_phrase = "map's test error is", "This relative error differs"
    comparison = (
        f" {comparison_phrase} from the paper's by {format_fixed(deviations.mean(), 2)} on average."
        if deviations.count()
        else ""
    )
    yield (
        f"The {error_phrase} {format_range(errors['relative'], _format_two_decimals)} times "
        f"that of predicting the zero vector.{comparison}"
    )
    yield summarise_verdicts(select_rows(claims, origin="paper"), "the paper's")


def _format_two_decimals(value: float) -> str:
    return format_fixed(value, 2)


def describe_r2_by_method(study: StudyTables) -> str:
    """Return a sentence that gives each method's range of R² over all pairs."""
    r2 = study.further_rmse.groupby("method")["r2"]
    ranges = (
        f"{format_range(r2.get_group(method), _format_two_decimals)} with `{method}`"
        for method in ("sgd", *ALTERNATIVE_SOLVERS)
        if method in r2.groups
    )
    return f"R² is {format_list(ranges)}."


def describe_best_sources(study: StudyTables, method: str) -> str | None:
    """Return a sentence that names the best source for each target, when `method` fits the maps.

    A source that is not significantly worse than the best counts as tied with it. The result is
    None if the method was not run or there is only one source.
    """
    method_tables = study if method == "sgd" else substitute_solver(study, method)
    if method_tables is None or len(study.sources) == 1:
        return None
    targets_by_winners = defaultdict(list)
    for target in study.targets:
        errors = select_rows(study.further_rmse, method=method, target=target)
        best = errors.set_index("source")["rmse"].idxmin()
        winners = (
            format_name(source)
            for source in study.sources
            if source == best
            or not compare_sources(method_tables, target, source, best)["log_ratio_low"] > 0
        )
        targets_by_winners[tuple(winners)].append(format_name(target))
    clauses = (
        f"{format_list(sources)} {'is best' if len(sources) == 1 else 'tie'} for "
        f"{format_list(targets)}"
        for sources, targets in targets_by_winners.items()
    )
    return f"With `{method}`, {'; '.join(clauses)}."


def influential_word_notes(study: StudyTables) -> Iterator[str]:
    """Yield a warning for each test set in which a single word dominates a map's error."""
    outliers_by_set = {
        "test set": study.outliers,
        study.evaluation_set_name: study.further_outliers,
    }
    for set_name, outliers in outliers_by_set.items():
        if len(influential := outliers[outliers["share"] > _INFLUENTIAL_FRACTION]):
            pairs = format_list(
                format_pair(row.source, row.target) for row in influential.itertuples()
            )
            words = format_list(f"“{word}”" for word in influential["word"].unique())
            yield (
                f"For {pairs}, a single word accounts for "
                f"{format_range(influential['share'], format_percent)} of the squared error on the "
                f"{set_name}. The RMSE therefore reflects {words} more than a typical word."
            )


def describe_similarity_scores(study: StudyTables) -> str | None:
    """Summarise the predicted vectors' scores on the paper's word similarity benchmarks.

    The result is None if the vocabulary covers none of those benchmarks.
    """
    in_sample, held_out = (
        final_scores(study.benchmarks, setting, paper.SIMILARITY)
        for setting in ("in_sample", "held_out")
    )
    if in_sample.empty or held_out.empty:
        return None

    def format_difference(scores: pd.DataFrame) -> str:
        mean = mean_score_difference(scores)
        if round(mean, 2) == 0:
            return "the same"
        return f"{format_fixed(abs(mean), 2)} {'higher' if mean > 0 else 'lower'}"

    curves = select_rows(study.curves, source="log").query("split != 'train'").sort_values("passes")
    errors = curves.groupby("target")["relative"]
    return (
        "The map from LOG was evaluated on word similarity benchmarks. When the benchmark words "
        "are in the training set and SGD runs for "
        f"{format_range(in_sample['passes'], format_integer)} passes, "
        f"the predicted vectors score {format_difference(in_sample)} than the "
        "trained vectors. With those words held out and the number of passes tuned, the predicted "
        f"vectors score {format_difference(held_out)}. By the last pass of the learning curve, the "
        "error on unseen words is "
        f"{format_range(errors.last() / errors.min() - 1, format_percent)} above its minimum."
    ).replace("the same than", "the same as")


def describe_departures(study: StudyTables, setup: ReportSettings) -> Iterator[str]:
    """Yield a short paragraph for each way in which this run differs from the paper."""
    stats = study.corpus_stats
    yield (
        f"The paper's corpus, ukWaC, has {paper.N_TOKENS:,} tokens and a vocabulary of "
        f"{paper.VOCAB_SIZE:,} words. This run has {stats['tokens']:,} in-vocabulary tokens and "
        f"{stats['words']:,} words, so a claim that fails here may still hold on ukWaC. Neighbour "
        "ranking and analogy tasks are easier with a smaller vocabulary."
    )
    settings = {
        "the number of dimensions": (setup.dimensions, paper.DIMENSIONS),
        "the window size": (setup.window, paper.WINDOW),
        "the minimum word count": (stats["least_count"], paper.MIN_COUNT),
        "the number of test words": (stats["test"], paper.N_TEST_WORDS),
        "the maximum number of passes": (study.curves["passes"].max(), paper.MAX_PASSES),
    }
    if differences := [
        f"{name} is {ours:,} instead of {published:,}"
        for name, (ours, published) in settings.items()
        if ours != published
    ]:
        yield f"In this run, {'; '.join(differences)}."
    yield "The vectors were not trained with the original word2vec and GloVe implementations."
    yield (
        "The paper uses Vowpal Wabbit but does not state its options. We implement Vowpal "
        "Wabbit's default update rule. Unlike Vowpal Wabbit, we do not hold out 10% of the "
        "examples or hash the features."
    )
    yield (
        "The paper's random projection baseline (Rand) has the same error for every source, which "
        "suggests that its count vectors were normalised. We therefore normalise them for Rand "
        "too. Rand's error then matches that of predicting the zero vector."
    )
    further_note = (
        f" Claims about errors are judged on a further test set of {stats['further']:,} "
        "unseen words."
    )
    yield (
        "The decision rules for the verdicts are our own, and we revised them after seeing results "
        f"on the default corpus.{further_note if stats['further'] else ''}"
    )
