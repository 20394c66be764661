"""What a contrast found, and how, in plain sentences. Users' words stay plain text."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._errors import printable
from countbridge._report.numbers import fixed, listed, p_value

LEVEL = 0.05

_SHOWN_ROWS = 30
_NAMED = 5  # words in a sentence


def main_findings(corpus: EmbeddedCorpus, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """List the findings, starting with the headline, and then what was assumed on the way."""
    table = tables["contrasts"]
    by_figure = {"intervals": [standing_out(table), differing(table)]}
    if corpus.spec.within:
        by_figure["intervals"].append(_interactions(corpus, table))
    if "steps" in tables:
        by_figure["timeline"] = [breaks(tables["steps"])]
    if "similarity" in tables:
        by_figure["similarity"] = [nearness(tables["similarity"])]
    if "axes" in tables:
        by_figure["axes"] = [leaning(tables["axes"])]
    headline = by_figure.pop(lead_figure(tables))
    return [*headline, *chain(*by_figure.values()), *assumptions(corpus)]


def lead_figure(tables: Mapping[str, pd.DataFrame]) -> str:
    """Choose the figure of the headline: the first whose finding names a word, if any does."""
    tests = {
        figure: tables[table][column]
        for figure, table, column in (
            ("axes", "axes", "excess_q"),
            ("similarity", "similarity", "excess_q"),
            ("intervals", "contrasts", "excess_q"),
            ("timeline", "steps", "step_excess_q"),
        )
        if table in tables
    }
    return next((figure for figure, q in tests.items() if (q <= LEVEL).any()), next(iter(tests)))


def assumptions(corpus: EmbeddedCorpus) -> list[str]:
    """What the run decided for itself: the unit, the join, merged labels and copies."""
    design, metadata, said = corpus.design, corpus.documents.covariates.metadata, []
    if design.unit and not corpus.spec.unit:
        said.append(
            f"The unit is {_quoted(design.unit)}, since each of its values recurs within one "
            "group. Choose another with --unit."
        )
    if metadata:
        said.append(f"The metadata was joined on {listed(map(_quoted, metadata.joined_on))}.")
    if merged := design.merged_labels(design.covariates):
        said.append(printable(f"Some labels were merged: {'; '.join(merged)}."))
    if copies := int(np.sum(~design.is_original)):
        said.append(
            f"{copies:,} of {len(design.units):,} documents repeat another, and were left out. "
            "The table of copies lists them."
        )
    return said


def shown_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that a figure or a summary has room for."""
    measured = table.dropna(subset="distance")
    return leading(measured, _SHOWN_ROWS) if len(measured) > _SHOWN_ROWS else measured


def described_first(tables: Mapping[str, pd.DataFrame], shown: pd.DataFrame) -> list[str]:
    """List the words of the shown rows, and then those with the clearest steps."""
    stepping = clear_steps(tables["steps"])["word"].unique() if "steps" in tables else []
    return list(dict.fromkeys([*shown["word"], *stepping[:_SHOWN_ROWS]]))


def leading(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """The rows that stand out and then the others, each by falling `change`."""
    ranked = table.sort_values("change", ascending=False, kind="stable")
    stands_out = ranked["excess_q"] <= LEVEL
    return pd.concat([ranked[stands_out], ranked[~stands_out]]).head(count)


def standing_out(table: pd.DataFrame) -> str:
    """The result of the test against ordinary words."""
    if table["ordinary"].isna().all():
        return "The corpus has too few common words to tell which words stand out."
    return (
        f"{_passing(table, 'excess_q', 'stand out')} To stand out, a word must differ by more than "
        "the corpus's ordinary words do, since style alone changes the contexts of every word."
    )


def differing(table: pd.DataFrame) -> str:
    """The result of the test against chance."""
    return (
        f"{_passing(table, 'q', 'differ at all')} That asks only whether the words around a word "
        "differ by more than chance would give."
    )


def clear_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """Return the steps that stand out, by falling `change`."""
    clear = steps[steps["step_excess_q"] <= LEVEL]
    return clear.sort_values("change", ascending=False, kind="stable")


def breaks(steps: pd.DataFrame) -> str:
    """Name the words that stand out from one period to the next, and those periods."""
    clear, tests = clear_steps(steps), steps["step_excess_q"].count()
    if not tests:
        return "No step from one period to the next could be compared with ordinary words'."
    verb = "stands" if len(clear) == 1 else "stand"
    sentences = [f"{len(clear):,} of {tests:,} steps from one period to the next {verb} out."]
    words = clear["word"].unique()
    for word in words[:_NAMED]:
        own = clear[clear["word"] == word].sort_index()
        spans = [
            f"from {_quoted(row.previous)} to {_quoted(row.group)}" for row in own.itertuples()
        ]
        more = [f"in {len(spans) - _NAMED:,} more steps"] if len(spans) > _NAMED else []
        sentences.append(f"{_quoted(word)} changes {listed(spans[:_NAMED] + more)}.")
    if len(words) > _NAMED:
        sentences.append(f"Steps also stand out for {_some(words[_NAMED:])}.")
    return " ".join(sentences)


def nearness(table: pd.DataFrame) -> str:
    """The difference in a table of similarities that stands out most."""
    if (row := clearest(table)) is None:
        return _none_is_clear(table, "nearness to a concept")
    way = "nearer to" if row["difference"] > 0 else "further from"
    return (
        f"{_quoted(row['word'])} is {way} {_quoted(row['concept'])} {_compared(row, 'cosine')} "
        f"{_how_many(table, 'nearness')}"
    )


def leaning(table: pd.DataFrame) -> str:
    """The difference in a table of scores on axes that stands out most."""
    if (row := clearest(table)) is None:
        return _none_is_clear(table, "place on an axis")
    positive, _, negative = row["axis"].replace(",", ", ").partition(":")
    towards, away = (positive, negative) if row["difference"] > 0 else (negative, positive)
    return (
        f"{_quoted(row['word'])} lies further towards {_quoted(towards)}, and away from "
        f"{_quoted(away)}, {_compared(row, 'score')} {_how_many(table, 'place on an axis')}"
    )


def _interactions(corpus: EmbeddedCorpus, table: pd.DataFrame) -> str:
    spec, design = corpus.spec, corpus.design
    rows = table[table["term"].isin([term.name for term in design.terms if term.rival is not None])]
    what = "The difference by" if design.numbers is None else "The trend with"
    words = rows.loc[rows["q"] <= LEVEL].sort_values("q", kind="stable")["word"].unique()
    subject = printable(f"{what} {spec.title}")
    if not len(words):
        return f"{subject} does not clearly depend on {printable(str(spec.within))} for any word."
    beyond_style = rows.loc[rows["excess_q"] <= LEVEL, "word"].unique()
    return (
        f"{subject} depends on {printable(str(spec.within))} for {_some(words)}. It does so by "
        f"more than for ordinary words, and so stands out, for {_some(beyond_style)}."
    )


def _passing(table: pd.DataFrame, column: str, verb: str) -> str:
    passed = table[table[column] <= LEVEL].sort_values("change", ascending=False, kind="stable")
    words = f": those of {_some(passed['word'].unique())}" if len(passed) else ""
    return f"{len(passed):,} of {table[column].count():,} comparisons {verb}{words}."


def _some(words: Iterable[str]) -> str:
    quoted = list(map(_quoted, words))
    more = [f"{len(quoted) - _NAMED:,} more"] if len(quoted) > _NAMED else []
    return listed(quoted[:_NAMED] + more)


def _quoted(text: str) -> str:
    return f"“{printable(text)}”"


def clearest(table: pd.DataFrame) -> Any:
    """Return the row of an axis or a concept that stands out most, or None."""
    clear = table[table["excess_q"] <= LEVEL]
    return clear.loc[clear["excess_p"].idxmin()] if len(clear) else None


def _compared(row: Any, column: str) -> str:
    q, start = p_value(row["excess_q"]), row[column] - row["difference"]
    return (
        f"in {_quoted(row['group'])} than in {_quoted(row['reference'])}: its {column} is "
        f"{fixed(row[column])} against {fixed(start)}, and an ordinary word would have moved to "
        f"{fixed(start + row['ordinary'])} (excess_q {q if q.startswith('<') else f'= {q}'})."
    )


def _how_many(table: pd.DataFrame, what: str) -> str:
    clear, tests = (table["excess_q"] <= LEVEL).sum(), table["excess_q"].count()
    verb = "stands" if clear == 1 else "stand"
    return f"Of {tests:,} differences in {what}, {clear:,} {verb} out from ordinary words'."


def _none_is_clear(table: pd.DataFrame, what: str) -> str:
    if not table["q"].count():
        return f"No difference in {what} could be tested. The table's notes say why."
    if not (tests := table["excess_q"].count()):
        return f"The corpus has too few common words to tell if a difference in {what} stands out."
    return f"None of the {tests:,} differences in {what} stands out from ordinary words'."


def what_was_compared(corpus: EmbeddedCorpus, table: pd.DataFrame) -> str:
    """The report's opening."""
    spec, design, words = corpus.spec, corpus.design, table["word"].unique()
    how = f"along {spec.title}" if design.numbers is not None else f"between groups by {spec.title}"
    within = f", within each {spec.within}" if spec.within else ""
    return printable(
        f"This report compares the meaning of {_some(words)} {how}{within}, in "
        f"{len(design.units):,} documents. A word's meaning is taken from the words around it. A "
        f"difference is called clear if its p-value, adjusted for the number of tests, is at most "
        f"{LEVEL}. About one in twenty such differences is a false alarm."
    )


def method(corpus: EmbeddedCorpus, settings: Mapping[str, Any]) -> tuple[str, list[str]]:
    """A paragraph for a paper, with this run's settings and counts, and its references."""
    spec, design, dimensions = corpus.spec, corpus.design, corpus.embedder.vectors.shape[1]
    vectors = f"taken from {settings['vectors']}"
    if corpus.is_trained_here:
        vectors = "trained on the pooled corpus, as the SVD of its PPMI matrix (Levy et al. 2015)"
    predictor = spec.title
    if spec.within:
        predictor += f" within each {spec.within}, and on the interaction of the two"
    controls = f", controlling for {listed(spec.control)}" if spec.control else ""
    unit = f"the {design.unit}" if design.unit else settings["unit"]
    sentences = [
        f"We analysed {settings['documents']:,} documents ({settings['tokens']:,} tokens) with "
        f"countbridge {settings['countbridge']}, following the embedding regression of Rodriguez, "
        "Spirling and Stewart (2023).",
        f"Rows with a missing covariate ({settings['rows left out']:,}) were left out, and copies "
        f"of other documents ({settings['copies of other documents']:,}) were not counted as uses.",
        f"Word vectors of {dimensions} dimensions were {vectors}.",
        f"Each use of a word was embedded à la carte (Khodak et al. 2018) from up to {spec.window} "
        "words on each side, weighted by inverse distance, and scaled to length 1.",
        f"These vectors were regressed on {predictor}{controls}, with {unit} as the independent "
        f"unit ({settings['units']:,} units).",
        "Distances are squared norms of the coefficients, corrected for sampling noise (Green et "
        "al. 2025).",
        "They were tested by permuting units (Winkler et al. 2014), and against the distances of "
        "ordinary words, which were up to 200 of the corpus's 2,000 commonest (Efron 2004).",
    ]
    if design.numbers is not None:
        sentences.append(
            f"Each of the periods {listed(design.group_names)} was compared with the one before "
            "it in the same way."
        )
    if spec.exclude:
        sentences.append(f"Uses within {listed(map(_quoted, spec.exclude))} were left out.")
    if spec.near:
        sentences.append(
            f"Nearness to {listed(map(_quoted, settings['near']))} is the cosine with a group's "
            "mean vector, whose length was corrected for sampling noise."
        )
    if spec.axes:
        sentences.append(
            f"A score on an axis ({listed(map(_quoted, settings['axes']))}) is the mean "
            "cosine of the uses with the difference between its poles' mean vectors (An et al. "
            "2018; Kozlowski et al. 2019)."
        )
    if settings["word sets"]:
        sentences.append("A set's value is the mean of its words' values (Garg et al. 2018).")
    if spec.near or spec.axes:
        sentences.append(
            "Their intervals and tests use errors that are clustered by unit, with the "
            "small-sample corrections of Bell and McCaffrey (2002). Each difference was also "
            "tested against the same difference in the ordinary words."
        )
    sentences.append(
        "P-values were adjusted for the false discovery rate within each table (Benjamini and "
        "Hochberg 1995)."
    )
    paragraph = printable(" ".join(sentences))
    return paragraph, [work for cited, work in _WORKS.items() if cited in paragraph]


# By how the paragraph cites them
_WORKS = {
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
