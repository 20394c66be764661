"""The first study's section of the report, with the figures and LaTeX tables that go with it."""

from collections.abc import Iterator, Sequence

import pandas as pd

from countbridge._report.blocks import (
    Block,
    Chapter,
    Findings,
    Notice,
    Paragraph,
    Picture,
    Section,
    Table,
)
from countbridge._report.latex import latex_table
from countbridge._report.numbers import percent
from countbridge._report.style import Images
from countbridge._studies.bollegala import outputs
from countbridge._studies.bollegala.outputs import Setup
from countbridge._studies.bollegala.paper import pair_title
from countbridge._studies.bollegala.report import error_layouts, score_layouts, word_layouts
from countbridge._studies.bollegala.report.curves import curves_gap, draw_curves
from countbridge._studies.bollegala.report.heatmaps import draw_errors, draw_groups
from countbridge._studies.bollegala.report.summary import against_ukwac, headlines
from countbridge._studies.bollegala.report.word_figure import draw_words
from countbridge._studies.bollegala.report.word_table import word_table
from countbridge._studies.bollegala.study import Study, per_dimension, where
from countbridge._studies.claims import findings
from countbridge._studies.shared_page import Report

_KINDS = ("similarity", "analogy")
_Figures = dict[str, Images]
_Tables = dict[str, list[Table]]


def build_report(study: Study, claims: pd.DataFrame, setup: Setup) -> Report:
    """The study's section, its figures and its LaTeX tables."""
    study = per_dimension(study)
    figures, tables = _figures(study, setup), _tables(study, claims)
    chapters = {
        "The paper's tables": _papers_tables(study, tables),
        "Baselines, row scale and paired tests": _further(study, tables),
        "Benchmark scores": _scores(study, tables),
        "Frequency and senses": _words(study, figures, tables),
        "Scores against passes": _curves(study, figures),
        "Rows of C": _groups(study, setup, figures, tables),
        "How this run differs from ukWaC": against_ukwac(study, setup),
    }
    heatmap = Picture(
        figures[outputs.ERROR_HEATMAP]["svg"],
        "The error of each map on the test words. Blue beats the mean vector, and red does not.",
    )
    section = Section(
        "From counts to embeddings",
        [*headlines(study, claims), Findings(findings(claims)), heatmap],
        [Chapter(title, list(blocks)) for title, blocks in chapters.items()],
    )
    latex = {name: _latex(parts) for name, parts in tables.items()}
    return Report(section, figures, latex)


def _figures(study: Study, setup: Setup) -> _Figures:
    figures = {outputs.ERROR_HEATMAP: draw_errors(study), outputs.WORD_FIGURE: draw_words(study)}
    for target in study.targets:
        for kind in _KINDS:
            figures[outputs.curve_figure(kind, target)] = draw_curves(study, kind, target)
    for position, names in enumerate(setup.group_figures):
        cells = where(study.group_rows, figure=outputs.FIRST_GROUP_FIGURE + position)
        figures[outputs.group_figure(position)] = draw_groups(cells, names)
    return figures


def _tables(study: Study, claims: pd.DataFrame) -> _Tables:
    """By the name of the LaTeX file. Tables without rows do not apply, and are left out."""
    verdicts = Table(
        "The claims of Bollegala et al. (2017), and our own, as judged in this run.",
        ("Claim", "Verdict"),
        [(finding.claim, finding.verdict) for finding in findings(claims)],
        labels=2,
    )
    tables = {
        "table1_hyperparameters": [error_layouts.hyperparameters(study)],
        "table2_rmse": [error_layouts.errors(study)],
        "table3_pos": [word_layouts.parts_of_speech(study)],
        "coverage": [word_layouts.coverage(study)],
        "further_pos": [word_layouts.further_parts_of_speech(study)],
        "baselines": [error_layouts.baselines(study)],
        "outliers": [error_layouts.outliers(study)],
        "unit_rows": [error_layouts.unit_rows(study)],
        "paired_sources": [error_layouts.paired_sources(study)],
        "paired_methods": [error_layouts.paired_methods(study)],
        "polysemy": [word_layouts.polysemy(study)],
        "ranks": [word_layouts.ranks(study)],
        "benchmarks": [score_layouts.scores(study, target) for target in study.targets],
        "groups": [word_layouts.groups(study)],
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
    yield from tables["coverage"]
    yield from tables["table1_hyperparameters"]
    yield from tables["table2_rmse"]
    yield from tables["table3_pos"]
    if not tables["table3_pos"]:
        gap = study.wordnet_gap or "no test word is in WordNet"
        yield Notice(f"Table 3 does not apply: {gap}.")


def _further(study: Study, tables: _Tables) -> Iterator[Block]:
    if study.facts["further"]:
        yield Paragraph(
            f"Among {study.facts['test']:,} test words, a single one can sway the RMSE. So another "
            f"{study.facts['further']:,} words are drawn in the same way and kept out of every fit "
            "and choice. These further words decide the claims about errors, and fill this chapter."
        )
    yield Paragraph(
        "The paper has none of these tables. A row of counts grows with its word's frequency, and "
        "a trained vector hardly does, so scaling rows parts the effect of weighting from that of "
        "row length."
    )
    for name in ("baselines", "outliers", "unit_rows", "paired_sources", "paired_methods"):
        yield from tables[name]
    yield from tables["further_pos"]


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
    if (missing := score_layouts.unavailable(study.availability)).rows:
        yield missing


def _words(study: Study, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    yield Picture(
        figures[outputs.WORD_FIGURE]["svg"],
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
        for target in sorted(study.targets, key=lambda name: outputs.curve_figure(kind, name)):
            number = outputs.curve_number(kind, target)
            yield Picture(
                figures[outputs.curve_figure(kind, target)]["svg"],
                (f"Figure {number}. " if number else "")
                + f"Word {kind} at checkpoints of one run of SGD, {pair_title('log', target)}. "
                "Bands are 95% intervals, and each panel gives the items covered.",
            )


def _groups(study: Study, setup: Setup, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    if not setup.group_figures:
        yield Notice("Figures 8 and 9 do not apply: `group_figures` is empty.")
    for position, (first, second) in enumerate(setup.group_figures):
        number = outputs.FIRST_GROUP_FIGURE + position
        if where(study.group_rows, figure=number).empty:
            yield Notice(
                f"Figure {number} does not apply: no word of {first} or {second} is in the "
                "vocabulary. List words of this corpus under `groups`."
            )
            continue
        yield Picture(
            figures[outputs.group_figure(position)]["svg"],
            f"Figure {number}. The rows of C for {first} and {second} as context words. Dimensions "
            "are ordered by the difference between the groups, which would show some pattern even "
            "in noise. The test below does not depend on the order.",
        )
    if study.group_tests["words"].any():
        yield from tables["groups"]
