"""The findings and the methods paragraph, as plain text for the terminal and the report.

The findings are sentences that summarise the result tables. Most of them compare a word with the
*baseline words*, a sample of the corpus's common words. The *baseline* is how much those words
typically differ between groups. A *step* is a word's change from one period to the next.

In the tables, `q` is the q-value for any difference at all, and `excess_q` is the q-value for
exceeding the baseline. The column `ordinary` holds the baseline, that is, the difference for an
ordinary word. `change` ranks words by how much their meaning differs.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.table import select_baseline_words
from countbridge._errors import escape_unprintable
from countbridge._report.formatting import format_fixed, format_list, format_p_value

FDR_LEVEL = 0.05

_MAX_TOP_ROWS = 30
_MAX_LISTED = 5  # words or steps named in one sentence


def main_findings(corpus: EmbeddedCorpus, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Return the findings, followed by the assumptions that the run made.

    Each finding belongs to one of the report's figures. The lead figure's findings come first.
    """
    contrasts = tables["contrasts"]
    findings_by_figure = {
        "intervals": [summarise_baseline_test(contrasts), summarise_permutation_test(contrasts)]
    }
    if corpus.spec.within:
        findings_by_figure["intervals"].append(_summarise_interactions(corpus, contrasts))
    if "steps" in tables:
        findings_by_figure["timeline"] = [summarise_steps(tables["steps"])]
    if "similarity" in tables:
        findings_by_figure["similarity"] = [summarise_similarity(tables["similarity"])]
    if "axes" in tables:
        findings_by_figure["axes"] = [summarise_axes(tables["axes"])]
    lead_findings = findings_by_figure.pop(choose_lead_figure(tables))
    return [*lead_findings, *chain(*findings_by_figure.values()), *describe_assumptions(corpus)]


def choose_lead_figure(tables: Mapping[str, pd.DataFrame]) -> str:
    """Name the figure that opens the report.

    Figures with a result above the baseline are preferred. Ties are broken by the order below.
    """
    q_values = {
        figure: tables[table][column]
        for figure, table, column in (
            ("axes", "axes", "excess_q"),
            ("similarity", "similarity", "excess_q"),
            ("intervals", "contrasts", "excess_q"),
            ("timeline", "steps", "step_excess_q"),
        )
        if table in tables
    }
    return next(
        (figure for figure, q in q_values.items() if (q <= FDR_LEVEL).any()), next(iter(q_values))
    )


def describe_assumptions(corpus: EmbeddedCorpus) -> list[str]:
    """Describe the choices that the run made automatically.

    These choices are the unit of analysis, the metadata's join columns, the labels that were merged
    and the duplicate documents that were excluded.
    """
    design, metadata, sentences = corpus.design, corpus.documents.covariates.metadata, []
    if design.unit_column and not corpus.spec.unit:
        sentences.append(
            f"The unit of analysis is {_quote(design.unit_column)}, because documents that share "
            "a value in this column are nearly always in the same group. Set the unit explicitly "
            "to override this."
        )
    if metadata:
        sentences.append(
            f"The metadata was joined on {format_list(map(_quote, metadata.joined_on))}."
        )
    if merges := design.describe_merged_labels(design.covariates):
        sentences.append(escape_unprintable(f"Some labels were merged: {'; '.join(merges)}."))
    if n_duplicates := int(np.sum(~design.is_original)):
        sentences.append(
            f"{n_duplicates:,} of {len(design.unit_ids):,} documents are duplicates, and were "
            "excluded. They are listed in the “copies” table."
        )
    return sentences


def select_top_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that have a distance, keeping only the top-ranked if there are many."""
    rows = table.dropna(subset="distance")
    return rank_rows(rows, _MAX_TOP_ROWS) if len(rows) > _MAX_TOP_ROWS else rows


def select_featured_words(tables: Mapping[str, pd.DataFrame], top_rows: pd.DataFrame) -> list[str]:
    """List the words of `top_rows`, and then the top words whose steps exceed the baseline."""
    step_words = steps_above_baseline(tables["steps"])["word"].unique() if "steps" in tables else []
    return list(dict.fromkeys([*top_rows["word"], *step_words[:_MAX_TOP_ROWS]]))


def rank_rows(table: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Return the top `n_rows` rows by `change`, putting those that exceed the baseline first."""
    ranked = table.sort_values("change", ascending=False, kind="stable")
    exceeds_baseline = ranked["excess_q"] <= FDR_LEVEL
    return pd.concat([ranked[exceeds_baseline], ranked[~exceeds_baseline]]).head(n_rows)


def summarise_baseline_test(table: pd.DataFrame) -> str:
    """Summarise which words differ between groups by more than the baseline."""
    if table["ordinary"].isna().all():
        return "The corpus has too few common words to estimate a baseline for the differences."
    return (
        f"{_format_test_result(table, 'excess_q', 'exceed the baseline')} Style alone changes the "
        "contexts of every word. The baseline (an empirical null) is therefore how much common "
        "words typically differ between the groups."
    )


def summarise_permutation_test(table: pd.DataFrame) -> str:
    """Summarise which words differ between groups by more than chance."""
    return (
        f"{_format_test_result(table, 'q', 'differ significantly')} This permutation test ignores "
        "the baseline, and asks only whether a word's contexts differ by more than chance."
    )


def steps_above_baseline(steps: pd.DataFrame) -> pd.DataFrame:
    """Return the steps that exceed the baseline, by descending `change`."""
    significant = steps[steps["step_excess_q"] <= FDR_LEVEL]
    return significant.sort_values("change", ascending=False, kind="stable")


def summarise_steps(steps: pd.DataFrame) -> str:
    """Summarise which words change by more than the baseline between consecutive periods."""
    significant, n_tests = steps_above_baseline(steps), steps["step_excess_q"].count()
    if not n_tests:
        return "No step between consecutive periods could be compared with the baseline."
    verb = "exceeds" if len(significant) == 1 else "exceed"
    sentences = [
        f"{len(significant):,} of {n_tests:,} steps between consecutive periods {verb} the "
        "baseline."
    ]
    words = significant["word"].unique()
    for word in words[:_MAX_LISTED]:
        word_steps = significant[significant["word"] == word].sort_index()
        spans = [
            f"from {_quote(row.previous)} to {_quote(row.group)}" for row in word_steps.itertuples()
        ]
        more = [f"in {len(spans) - _MAX_LISTED:,} more steps"] if len(spans) > _MAX_LISTED else []
        sentences.append(f"{_quote(word)} changes {format_list(spans[:_MAX_LISTED] + more)}.")
    if len(words) > _MAX_LISTED:
        sentences.append(
            f"Steps also exceed the baseline for {_format_words(words[_MAX_LISTED:])}."
        )
    return " ".join(sentences)


def summarise_similarity(table: pd.DataFrame) -> str:
    """Summarise the most significant difference in similarity to a concept."""
    if (row := most_significant_row(table)) is None:
        return _format_no_finding(table, "similarity to a concept")
    comparison = "more similar to" if row["difference"] > 0 else "less similar to"
    return (
        f"{_quote(row['word'])} is {comparison} {_quote(row['concept'])} "
        f"{_format_comparison(row, 'cosine')} {_format_significant_count(table, 'similarity')}"
    )


def summarise_axes(table: pd.DataFrame) -> str:
    """Summarise the most significant difference on a semantic axis."""
    if (row := most_significant_row(table)) is None:
        return _format_no_finding(table, "semantic axis score")
    positive, _, negative = row["axis"].replace(",", ", ").partition(":")
    towards, away = (positive, negative) if row["difference"] > 0 else (negative, positive)
    return (
        f"{_quote(row['word'])} lies further towards {_quote(towards)}, and away from "
        f"{_quote(away)}, {_format_comparison(row, 'score')} "
        f"{_format_significant_count(table, 'semantic axis score')}"
    )


def _summarise_interactions(corpus: EmbeddedCorpus, table: pd.DataFrame) -> str:
    """Summarise the interactions between the `by` and `within` columns."""
    spec, design = corpus.spec, corpus.design
    rows = table[
        table["term"].isin(
            [term.name for term in design.terms if term.reference_stratum is not None]
        )
    ]
    opening = "the effect of" if design.numeric_predictor is None else "the trend over"
    words = rows.loc[rows["q"] <= FDR_LEVEL].sort_values("q", kind="stable")["word"].unique()
    main_effect = escape_unprintable(f"{opening} {spec.predictor_name}")
    within = escape_unprintable(str(spec.within))
    if not len(words):
        return f"There is no word for which {main_effect} depends significantly on {within}."
    words_above_baseline = rows.loc[rows["excess_q"] <= FDR_LEVEL, "word"].unique()
    return (
        f"For {_format_words(words)}, {main_effect} depends on {within}. "
        f"This interaction exceeds the baseline for {_format_words(words_above_baseline)}."
    )


def _format_test_result(table: pd.DataFrame, q_column: str, outcome: str) -> str:
    """State how many rows are significant according to `q_column`, and name their words."""
    significant = table[table[q_column] <= FDR_LEVEL].sort_values(
        "change", ascending=False, kind="stable"
    )
    ending = f" (words: {_format_words(significant['word'].unique())})" if len(significant) else ""
    return f"{len(significant):,} of {table[q_column].count():,} comparisons {outcome}{ending}."


def _format_words(words: Iterable[str]) -> str:
    """Quote the first few words as a list within a sentence, and count the rest."""
    quoted = list(map(_quote, words))
    more = [f"{len(quoted) - _MAX_LISTED:,} more"] if len(quoted) > _MAX_LISTED else []
    return format_list(quoted[:_MAX_LISTED] + more)


def _quote(text: str) -> str:
    return f"“{escape_unprintable(text)}”"


def most_significant_row(table: pd.DataFrame) -> Any:
    """Return the row that exceeds the baseline most significantly, or None if no row exceeds it."""
    significant = table[table["excess_q"] <= FDR_LEVEL]
    return significant.loc[significant["excess_p"].idxmin()] if len(significant) else None


def _format_comparison(row: Any, column: str) -> str:
    """Finish a sentence that compares a row's value with the reference group and the baseline."""
    q, reference_value = format_p_value(row["excess_q"]), row[column] - row["difference"]
    return (
        f"in {_quote(row['group'])} than in {_quote(row['reference'])}: its {column} is "
        f"{format_fixed(row[column])}, compared with {format_fixed(reference_value)}. The "
        f"difference is {format_fixed(row['difference'])}, and the baseline difference is "
        f"{format_fixed(row['ordinary'])} (excess_q {q if q.startswith('<') else f'= {q}'})."
    )


def _format_significant_count(table: pd.DataFrame, measure: str) -> str:
    n_significant, n_tests = (table["excess_q"] <= FDR_LEVEL).sum(), table["excess_q"].count()
    verb = "exceeds" if n_significant == 1 else "exceed"
    return f"Of {n_tests:,} differences in {measure}, {n_significant:,} {verb} the baseline."


def _format_no_finding(table: pd.DataFrame, measure: str) -> str:
    """State that no difference exceeds the baseline, or that none could be tested."""
    if not table["q"].count():
        return f"No difference in {measure} could be tested. The table's notes say why."
    if not (n_tests := table["excess_q"].count()):
        return f"The corpus has too few common words to estimate a baseline for {measure}."
    return f"None of the {n_tests:,} differences in {measure} exceeds the baseline."


def write_introduction(corpus: EmbeddedCorpus, table: pd.DataFrame) -> str:
    """Return the report's opening paragraph."""
    spec, design, words = corpus.spec, corpus.design, table["word"].unique()
    comparison = (
        f"over {spec.predictor_name}"
        if design.numeric_predictor is not None
        else f"between the groups defined by {spec.predictor_name}"
    )
    within_clause = f", within each {spec.within}" if spec.within else ""
    return escape_unprintable(
        f"This report uses embedding regression to compare the meaning of {_format_words(words)} "
        f"{comparison}{within_clause}, in {len(design.unit_ids):,} documents. A word's meaning is "
        "estimated from its contexts, the words around it. A difference is called significant if "
        f"its q-value, the Benjamini–Hochberg adjusted p-value, is at most {FDR_LEVEL}. On "
        "average, at most one in twenty significant differences is then a false positive."
    )


def write_methods(corpus: EmbeddedCorpus, settings: Mapping[str, Any]) -> tuple[str, list[str]]:
    """Return a methods paragraph for a paper, with this run's settings, and the works it cites."""
    spec, design, dimensions = corpus.spec, corpus.design, corpus.embedder.vectors.shape[1]
    vector_origin = f"taken from {settings['vectors']}"
    if corpus.trained_own_vectors:
        vector_origin = "trained on the pooled corpus by SVD of its PPMI matrix (Levy et al. 2015)"
    predictor = spec.predictor_name
    if spec.within:
        predictor += f" within each {spec.within}, and on the interaction of the two"
    controls = f", controlling for {format_list(spec.control)}" if spec.control else ""
    unit = f"the {design.unit_column}" if design.unit_column else settings["unit"]
    sentences = [
        f"We analysed {settings['documents']:,} documents ({settings['tokens']:,} tokens) with "
        f"countbridge {settings['countbridge']}, following the embedding regression of Rodriguez, "
        "Spirling and Stewart (2023).",
        f"We dropped rows with a missing covariate (n = {settings['rows left out']:,}), and "
        "ignored occurrences in duplicate documents "
        f"(n = {settings['copies of other documents']:,}).",
        f"Word vectors with {dimensions} dimensions were {vector_origin}.",
        "Each occurrence of a word was given an à la carte embedding (Khodak et al. 2018) from up "
        f"to {spec.window} context words on each side, weighted by inverse distance, and was then "
        "L2-normalised.",
        f"These embeddings were regressed on {predictor}{controls}, by weighted least squares with "
        f"{unit} as the unit of analysis ({settings['units']:,} units).",
        "Distances are squared norms of the coefficient vectors, debiased (Green et al. 2025) with "
        "HC2 standard errors that were clustered by unit.",
        "Each distance was tested against zero by a cluster-level permutation test (Winkler et al. "
        "2014), and against an empirical null distribution (Efron 2004) that was estimated from up "
        f"to {len(select_baseline_words(corpus))} baseline words, sampled from the corpus's 2,000 "
        "most frequent words.",
    ]
    if design.numeric_predictor is not None:
        sentences.append(
            f"Each of the periods {format_list(design.group_names)} was compared with the previous "
            "one in the same way."
        )
    if spec.exclude:
        sentences.append(
            "Occurrences were excluded if they overlapped any of these phrases: "
            f"{format_list(map(_quote, spec.exclude))}."
        )
    if spec.near:
        sentences.append(
            f"A word's similarity to a concept ({format_list(map(_quote, settings['near']))}) is "
            "the cosine between the concept's vector and the word's mean embedding in a group. The "
            "norm of that mean was corrected for sampling noise."
        )
    if spec.axes:
        sentences.append(
            f"A semantic axis ({format_list(map(_quote, settings['axes']))}) is the difference "
            "between the mean vectors of its two poles (An et al. 2018; Kozlowski et al. 2019). A "
            "word's score is the mean cosine of its occurrences with that axis."
        )
    if settings["word sets"]:
        sentences.append(
            "For a set of words, we report the mean cosine or score of the individual words (Garg "
            "et al. 2018)."
        )
    if spec.near or spec.axes:
        sentences.append(
            "Confidence intervals and t-tests for these cosines use cluster-robust standard "
            "errors, with the small-sample corrections of Bell and McCaffrey (2002). Each "
            "difference between groups was also tested against the empirical null from the "
            "baseline words."
        )
    sentences.append(
        "P-values were adjusted within each table by the Benjamini–Hochberg procedure, which "
        "controls the false discovery rate (Benjamini and Hochberg 1995)."
    )
    paragraph = escape_unprintable(" ".join(sentences))
    return paragraph, [
        reference for citation, reference in _REFERENCES.items() if citation in paragraph
    ]


# Each reference is keyed by a substring of its citation in the methods paragraph.
_REFERENCES = {
    "An et al.": "An, Kwak and Ahn (2018). SemAxis: a lightweight framework to characterize "
    "domain-specific word semantics beyond sentiment. Proceedings of ACL.",
    "Bell and": "Bell and McCaffrey (2002). Bias reduction in standard errors for linear "
    "regression with multi-stage samples. Survey Methodology 28(2).",
    "Benjamini and": "Benjamini and Hochberg (1995). Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. Journal of the Royal Statistical Society "
    "B 57(1).",
    "Efron 2004": "Efron (2004). Large-scale simultaneous hypothesis testing: the choice of a null "
    "hypothesis. Journal of the American Statistical Association 99(465).",
    "Garg et al.": "Garg, Schiebinger, Jurafsky and Zou (2018). Word embeddings quantify 100 years "
    "of gender and ethnic stereotypes. Proceedings of the National Academy of Sciences 115(16).",
    "Green et al.": "Green, Hobbs, Avila, Rodriguez, Spirling and Stewart (2025). Measuring "
    "distances in high dimensional spaces: why average group vector comparisons exhibit bias, and "
    "what to do about it. Political Analysis.",
    "Khodak et al.": "Khodak, Saunshi, Liang, Ma, Stewart and Arora (2018). A la carte embedding: "
    "cheap but effective induction of semantic feature vectors. Proceedings of ACL.",
    "Kozlowski et al.": "Kozlowski, Taddy and Evans (2019). The geometry of culture: analyzing the "
    "meanings of class through word embeddings. American Sociological Review 84(5).",
    "Levy et al.": "Levy, Goldberg and Dagan (2015). Improving distributional similarity with "
    "lessons learned from word embeddings. Transactions of the ACL 3.",
    "Rodriguez, Spirling": "Rodriguez, Spirling and Stewart (2023). Embedding regression: models "
    "for context-specific description and inference. American Political Science Review 117(4).",
    "Winkler et al.": "Winkler, Ridgway, Webster, Smith and Nichols (2014). Permutation inference "
    "for the general linear model. NeuroImage 92.",
}
