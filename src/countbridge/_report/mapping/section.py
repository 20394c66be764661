"""The first study's section of the report, with the figures and LaTeX tables that go with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from countbridge._report.blocks import (
    Block,
    Chapter,
    Finding,
    Findings,
    Notice,
    Paragraph,
    Picture,
    Section,
    Table,
)
from countbridge._report.latex import latex_table
from countbridge._report.mapping import error_tables, files, score_tables
from countbridge._report.mapping.curves import curves_gap, draw_curves
from countbridge._report.mapping.heatmaps import draw_errors, draw_groups
from countbridge._report.mapping.paper import pair_title
from countbridge._report.mapping.study import Study, where
from countbridge._report.mapping.summary import Setup, against_ukwac, headlines
from countbridge._report.mapping.word_figure import draw_words
from countbridge._report.mapping.word_table import word_table
from countbridge._report.numbers import percent
from countbridge._report.style import Images

_KINDS = ("similarity", "analogy")
_Figures = dict[str, Images]
_Tables = dict[str, list[Table]]


@dataclass(frozen=True)
class Report:
    section: Section
    figures: _Figures
    latex: dict[str, str]


def build_report(study: Study, claims: pd.DataFrame, setup: Setup) -> Report:
    figures, tables = _figures(study, setup), _tables(study, claims)
    findings = [
        Finding(row.claim, row.published, row.measured, row.verdict, row.rule)
        for row in claims.itertuples()
    ]
    chapters = {
        "The paper's tables": _papers_tables(study, tables),
        "Baselines, row scale and paired tests": _beyond(tables),
        "Benchmark scores": _scores(study, tables),
        "Frequency and senses": _words(study, figures, tables),
        "Scores against passes": _curves(study, figures),
        "Rows of C": _groups(study, setup, figures, tables),
        "How this run differs from ukWaC": against_ukwac(study, setup),
    }
    heatmap = Picture(
        figures[files.ERROR_HEATMAP]["svg"],
        "The error of each map on the test words. Blue beats the mean vector, and red does not.",
    )
    section = Section(
        "From counts to embeddings",
        [*headlines(study, claims), Findings(findings), heatmap],
        [Chapter(title, list(blocks)) for title, blocks in chapters.items()],
    )
    latex = {name: _latex(parts) for name, parts in tables.items()}
    return Report(section, figures, latex)


def _figures(study: Study, setup: Setup) -> _Figures:
    figures = {files.ERROR_HEATMAP: draw_errors(study), files.WORD_FIGURE: draw_words(study)}
    for target in study.targets:
        for kind in _KINDS:
            figures[files.curve_figure(kind, target)] = draw_curves(study, kind, target)
    for position, names in enumerate(setup.group_figures):
        cells = where(study.group_rows, figure=files.FIRST_GROUP_FIGURE + position)
        figures[files.group_figure(position)] = draw_groups(cells, names)
    return figures


def _tables(study: Study, claims: pd.DataFrame) -> _Tables:
    """By the name of the LaTeX file. Tables without rows do not apply, and are left out."""
    verdicts = Table(
        "The claims of Bollegala et al. (2017), as judged in this run.",
        ("Claim", "Verdict"),
        claims[["claim", "verdict"]].to_numpy().tolist(),
        labels=2,
    )
    tables = {
        "table1_hyperparameters": [error_tables.hyperparameters(study)],
        "table2_rmse": [error_tables.errors(study)],
        "table3_pos": [error_tables.parts_of_speech(study)],
        "baselines": [error_tables.baselines(study)],
        "outliers": [error_tables.outliers(study)],
        "unit_rows": [error_tables.unit_rows(study)],
        "paired_sources": [error_tables.paired_sources(study)],
        "paired_methods": [error_tables.paired_methods(study)],
        "polysemy": [error_tables.polysemy(study)],
        "ranks": [error_tables.ranks(study)],
        "benchmarks": [score_tables.scores(study, target) for target in study.targets],
        "groups": [error_tables.groups(study)],
        "claims": [verdicts],
    }
    return {name: [table for table in parts if table.rows] for name, parts in tables.items()}


def _latex(tables: Sequence[Table]) -> str:
    return "\n".join(map(latex_table, tables)) or "% This table does not apply to this run.\n"


def _papers_tables(study: Study, tables: _Tables) -> Iterator[Block]:
    yield Paragraph(
        "A source is a weighting of the counts: RAW, their logarithm (LOG), or positive pointwise "
        "mutual information (PPMI). A target is a trained embedding. Each map is fitted on "
        f"{study.facts['train']:,} training words, tuned on {study.facts['validation']:,} "
        f"validation words and tested on {study.facts['test']:,} others. Published values are in "
        "italics."
    )
    yield from tables["table1_hyperparameters"]
    yield from tables["table2_rmse"]
    yield from tables["table3_pos"]
    if not tables["table3_pos"]:
        gap = study.wordnet_gap or "no test word is in WordNet"
        yield Notice(f"Table 3 does not apply: {gap}.")


def _beyond(tables: _Tables) -> Iterator[Block]:
    yield Paragraph(
        "The paper has none of these. A row of counts grows with its word's frequency, and a "
        "trained vector hardly does, so scaling rows parts the effect of weighting from that of "
        "row length."
    )
    for name in ("baselines", "outliers", "unit_rows", "paired_sources", "paired_methods"):
        yield from tables[name]


def _scores(study: Study, tables: _Tables) -> Iterator[Block]:
    removed, training = study.facts["held_out"], study.facts["train"]
    if tables["benchmarks"]:
        yield Paragraph(
            "In-sample scores are the paper's: the benchmarks' words are among the training words, "
            "and a map with as many rows as words can memorise them. Held-out scores come from a "
            f"second fit without any benchmark word, which removes {removed:,} of the "
            f"{training:,} training words ({percent(removed / training)}). Only those show what "
            "the map has learnt. Items with an unknown word are left out."
        )
        yield from tables["benchmarks"]
    else:
        yield Notice(
            "Benchmark scores do not apply: this vocabulary covers too few items of any benchmark "
            "at hand. The built-in ones are English; list files of your own under `benchmarks`."
        )
    if (missing := score_tables.unavailable(study.availability)).rows:
        yield missing


def _words(study: Study, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    yield Picture(
        figures[files.WORD_FIGURE]["svg"],
        "Figure 1. Each word's frequency, error, neighbour rank and number of senses, for "
        f"{pair_title(*study.featured)}. The paper shows training words alone.",
    )
    yield word_table(study)
    yield from tables["ranks"]
    yield from tables["polysemy"]
    if study.wordnet_gap:
        yield Notice(f"Senses do not apply: {study.wordnet_gap}.")


def _curves(study: Study, figures: _Figures) -> Iterator[Block]:
    for kind in _KINDS:
        if gap := curves_gap(study, kind):
            yield Notice(f"The {kind} figures do not apply. {gap}")
            continue
        for target in sorted(study.targets, key=lambda name: files.curve_figure(kind, name)):
            number = files.curve_number(kind, target)
            yield Picture(
                figures[files.curve_figure(kind, target)]["svg"],
                (f"Figure {number}. " if number else "")
                + f"Word {kind} at checkpoints of one run of SGD, {pair_title('log', target)}. "
                "Bands are 95% intervals, and each panel gives the items covered.",
            )


def _groups(study: Study, setup: Setup, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    if not setup.group_figures:
        yield Notice("Figures 8 and 9 do not apply: `group_figures` is empty.")
    for position, (first, second) in enumerate(setup.group_figures):
        number = files.FIRST_GROUP_FIGURE + position
        if where(study.group_rows, figure=number).empty:
            yield Notice(
                f"Figure {number} does not apply: no word of {first} or {second} is in the "
                "vocabulary. List words of this corpus under `groups`."
            )
            continue
        yield Picture(
            figures[files.group_figure(position)]["svg"],
            f"Figure {number}. The rows of C for {first} and {second} as context words. Dimensions "
            "are ordered by the difference between the groups, which would show some pattern even "
            "in noise. The test below does not depend on the order.",
        )
    if study.group_tests["words"].any():
        yield from tables["groups"]
