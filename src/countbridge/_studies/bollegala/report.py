"""The first study's section of the report: the verdicts, the paper's results, and ours."""

import multiprocessing
import operator
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from countbridge._report.blocks import (
    Answer,
    Block,
    Bullets,
    Chapter,
    Findings,
    Fold,
    Notice,
    Paragraph,
    Picture,
    Section,
    Summary,
    Table,
)
from countbridge._report.latex import latex_file
from countbridge._report.numbers import listed
from countbridge._report.style import Images
from countbridge._studies import outputs
from countbridge._studies.bollegala import answers, layouts, paper
from countbridge._studies.bollegala.figures import (
    draw_components,
    draw_curves,
    draw_errors,
    draw_groups,
    draw_r2,
    draw_relative_errors,
    draw_words,
    scored_panels,
)
from countbridge._studies.bollegala.layouts import word_table
from countbridge._studies.bollegala.paper import pair_title
from countbridge._studies.bollegala.tables import StudyTables, per_dimension, where
from countbridge._studies.claims import dissent, findings, seeds_note
from countbridge._studies.outputs import Setup
from countbridge._studies.page import Report

_KINDS = ("similarity", "analogy")
_Figures = dict[str, Images]
_Tables = dict[str, list[Table]]

_FEW_TEST_WORDS = 100


def build_report(
    study: StudyTables, claims: pd.DataFrame, setup: Setup, processes: int = 1
) -> Report:
    """The study's section, its figures and its LaTeX tables."""
    study = per_dimension(study)
    figures, tables = _figures(study, setup, processes), _tables(study, claims)
    chapters = {
        "Departures from the paper": [Bullets(list(answers.departures(study, setup)))],
        "Errors: Tables 1 and 2": _errors(study, claims, tables),
        "Kinds of word: Figure 1 and Table 3": _words(study, figures, tables),
        "Benchmarks: Figures 2 to 7": _scores(study, figures),
        "Related words: Figures 8 and 9": _groups(study, setup, figures),
        "What we add: other ways to fit": _methods(study, figures, tables),
    }
    section = Section(
        "Can word counts predict trained word vectors?",
        list(_summary(study, claims, setup, figures)),
        [Chapter(title, list(blocks)) for title, blocks in chapters.items()],
    )
    latex = {name: latex_file(name, parts) for name, parts in tables.items()}
    return Report(section, figures, latex)


def _figures(study: StudyTables, setup: Setup, processes: int) -> _Figures:
    """Drawing is most of the report's time, and matplotlib can use no threads."""
    drawings = {
        outputs.RELATIVE_FIGURE: partial(draw_relative_errors, study),
        outputs.R2_FIGURE: partial(draw_r2, study),
        outputs.ERROR_HEATMAP: partial(draw_errors, study),
        outputs.WORD_FIGURE: partial(draw_words, study),
    }
    for target in study.targets:
        for kind in _KINDS:
            drawings[outputs.curve_figure(kind, target)] = partial(draw_curves, study, kind, target)
    for position, names in enumerate(setup.group_figures):
        cells = where(study.group_rows, figure=outputs.FIRST_GROUP_FIGURE + position)
        drawings[outputs.group_figure(position)] = partial(draw_groups, cells, names)
    drawings[outputs.COMPONENT_FIGURE] = partial(draw_components, study.group_components)
    if processes == 1:
        return {name: draw() for name, draw in drawings.items()}
    # A spawned process would run the rule's script again.
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
        return dict(zip(drawings, pool.map(operator.call, drawings.values()), strict=True))


def _tables(study: StudyTables, claims: pd.DataFrame) -> _Tables:
    """By the name of the LaTeX file. Tables without rows do not apply, and are left out."""
    verdicts = Table(
        "The claims of Bollegala et al. (2017), and our own, as judged in this run.",
        ("Claim", "Verdict", "With other solvers"),
        [
            (finding.claim, finding.verdict, " ".join(dissent(row)))
            for finding, row in zip(findings(claims), claims.itertuples(), strict=True)
        ],
        labels=3,
    )
    tables = {
        "table1_hyperparameters": [layouts.hyperparameters(study)],
        "table2_rmse": [layouts.errors(study)],
        "table3_pos": [layouts.parts_of_speech(study)],
        "coverage": [layouts.coverage(study)],
        "further_pos": [layouts.further_parts_of_speech(study)],
        "baselines": [layouts.baselines(study)],
        "outliers": [layouts.outliers(study)],
        "unit_rows": [layouts.unit_rows(study)],
        "paired_sources": [layouts.paired_sources(study)],
        "paired_methods": [layouts.paired_methods(study)],
        "polysemy": [layouts.polysemy(study)],
        "ranks": [layouts.ranks(study)],
        "benchmarks": [layouts.scores(study, target) for target in study.targets],
        "groups": [layouts.groups(study)],
        "claims": [verdicts],
    }
    return {name: [table for table in parts if table.rows] for name, parts in tables.items()}


def _summary(
    study: StudyTables, claims: pd.DataFrame, setup: Setup, figures: _Figures
) -> Iterator[Block]:
    yield Summary(
        answers.what_was_run(study, setup.corpus),
        list(answers.main_findings(study, claims)),
        Picture(
            figures[outputs.RELATIVE_FIGURE]["svg"],
            "Each map's error over that of guessing zeros, with its 95% interval. Lower is better.",
        ),
        Findings(findings(claims)),
    )
    if (words := study.facts["further"] or study.facts["test"]) < _FEW_TEST_WORDS:
        yield Notice(f"There are only {words} unseen words, so intervals and verdicts are rough.")


def _errors(study: StudyTables, claims: pd.DataFrame, tables: _Tables) -> Iterator[Block]:
    yield Paragraph(
        f"{answers.vectors_explained(study.sources, study.targets)} Each pair of such a source and "
        "target has its own map, a matrix C. Stochastic gradient descent (SGD) fits it in passes "
        f"over {study.facts['train']:,} training words, and a penalty λ keeps its weights small."
    )
    yield Paragraph(seeds_note(claims))
    yield from tables["coverage"] + tables["table1_hyperparameters"] + tables["table2_rmse"]
    yield from map(Notice, answers.influential_word_notes(study))


def _words(study: StudyTables, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    yield Picture(
        figures[outputs.WORD_FIGURE]["svg"],
        f"Figure 1. Each word against its frequency, for {pair_title(*study.featured)}. Its "
        "neighbour rank is where its true vector comes among the neighbours of its prediction. In "
        f"the paper, that is within 100 for the {paper.FREQUENT_WORDS:,} most frequent words.",
    )
    yield Fold("A table of these words", [word_table(study)])
    yield from tables["table3_pos"]
    if not tables["table3_pos"]:
        gap = study.wordnet_gap or "no test word is in WordNet"
        yield Notice(f"Table 3 does not apply: {gap}.")


def _scores(study: StudyTables, figures: _Figures) -> Iterator[Block]:
    drawn = sorted(
        (kind != "similarity", outputs.curve_figure(kind, target), kind, target)
        for kind in _KINDS
        for target in study.targets
        if scored_panels(study, kind, target)
    )
    if not drawn:
        yield Notice(
            "These figures do not apply. They need the source LOG, and a vocabulary that covers "
            "the paper's English benchmarks. `tables/benchmarks.tsv` has any other scores."
        )
    else:
        yield from map(Answer, filter(None, [answers.benchmark_scores(study)]))
        yield Paragraph(
            "A similarity score is the correlation of cosines with people's ratings, and an "
            "analogy score is the share of right answers. In the paper, similarity scores reach "
            "the trained vectors' after about 500 passes, and analogy scores mostly stay lower. "
            "Its scores are in-sample: the benchmarks' words are in the fit, and may be memorised. "
            "We add a fit without them, and a panel of errors. A band is the 95% interval of the "
            "paired difference from the dashed line."
        )
    for _, name, kind, target in drawn:
        number = outputs.curve_number(kind, target)
        caption = f"Word {kind}, {pair_title('log', target)}."
        yield Picture(figures[name]["svg"], f"Figure {number}. {caption}" if number else caption)
    if missing := where(study.availability, available=False)["benchmark"].tolist():
        yield Notice(
            f"This run lacks {listed(missing)}. `tables/availability.tsv` says how to supply each."
        )


def _groups(study: StudyTables, setup: Setup, figures: _Figures) -> Iterator[Block]:
    if study.group_rows.empty:
        yield Notice(
            "These figures do not apply. List words of this corpus under `groups` in the config, "
            "and pairs of those groups under `group_figures`."
        )
        return
    yield Paragraph(
        "A row of C says what one neighbour adds to each dimension of a prediction. The paper "
        "shows that related words have similar rows. Our dimensions are ordered by the difference "
        "between two groups, which would show some pattern even in noise. The claim's test does "
        "not depend on that order."
    )
    for position, (first, second) in enumerate(setup.group_figures):
        number = outputs.FIRST_GROUP_FIGURE + position
        if len(where(study.group_rows, figure=number)):
            svg = figures[outputs.group_figure(position)]["svg"]
            yield Picture(svg, f"Figure {number}. The rows of C for {first} and {second}.")
    if len(study.group_components):
        yield Paragraph(
            "A trained space's dimensions are arbitrary, so those columns have no names. We add "
            "the same rows on the target's independent components, which do. They were found from "
            "the target's vectors alone. If C can be read, a group raises components whose top "
            "words are related to it."
        )
        yield Picture(
            figures[outputs.COMPONENT_FIGURE]["svg"],
            "The same rows of C, on the three independent components that each group raises most. "
            "A component is named by its top words.",
        )


def _methods(study: StudyTables, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    yield Bullets(
        [
            "`sgd` is the paper's method. It gives the verdicts, and all the results above.",
            "`exact` is the paper's equation 4, solved exactly: ridge regression with its own λ.",
            "`unit` is our own linear map: ridge regression on count vectors of length 1, with "
            "an intercept and scaled columns.",
        ]
    )
    best = (answers.best_sources(study, method) for method in ("sgd", *outputs.OTHER_SOLVERS))
    yield Paragraph(" ".join([answers.r2_by_method(study), *filter(None, best)]))
    yield Picture(
        figures[outputs.R2_FIGURE]["svg"],
        "R² of each map, with its 95% interval. 1 is perfect, and 0 is no better than guessing the "
        "average vector. An arrow marks a value beyond the left edge.",
    )
    yield from tables["baselines"]
