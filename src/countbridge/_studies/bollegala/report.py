"""The Bollegala study's section of the report.

It gives a verdict on each claim of Bollegala et al. (2017), reproduces that paper's tables and
figures, and adds results for other solvers.
"""

import multiprocessing
import operator
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from countbridge._report.blocks import (
    Block,
    Bullets,
    Chapter,
    Collapsible,
    Findings,
    KeyResult,
    Notice,
    Paragraph,
    Picture,
    Section,
    Summary,
    Table,
)
from countbridge._report.formatting import format_list
from countbridge._report.latex import latex_file
from countbridge._report.style import Images
from countbridge._studies import outputs
from countbridge._studies.bollegala import layouts, paper, summaries
from countbridge._studies.bollegala.figures import (
    available_panels,
    draw_component_heatmap,
    draw_error_heatmap,
    draw_frequency_profile,
    draw_group_heatmap,
    draw_learning_curves,
    draw_r2,
    draw_relative_errors,
)
from countbridge._studies.bollegala.layouts import word_table
from countbridge._studies.bollegala.paper import format_pair
from countbridge._studies.bollegala.tables import StudyTables, scale_per_dimension, select_rows
from countbridge._studies.claims import claims_to_findings, seeds_note, solver_disagreements
from countbridge._studies.outputs import ReportSettings
from countbridge._studies.page import Report

_BENCHMARK_KINDS = ("similarity", "analogy")
_Figures = dict[str, Images]
_Tables = dict[str, list[Table]]

_MIN_RELIABLE_TEST_SIZE = 100


def build_report(
    study: StudyTables, claims: pd.DataFrame, settings: ReportSettings, processes: int = 1
) -> Report:
    """Build the study's report section, figures and LaTeX tables."""
    study = scale_per_dimension(study)
    figures, tables = _draw_figures(study, settings, processes), _build_tables(study, claims)
    chapters = {
        "Departures from the paper": [
            Bullets(list(summaries.describe_departures(study, settings)))
        ],
        "Prediction errors: Tables 1 and 2": _error_blocks(study, claims, tables),
        "Errors by word property: Figure 1 and Table 3": _word_blocks(study, figures, tables),
        "Benchmarks: Figures 2 to 7": _benchmark_blocks(study, figures),
        "Related words: Figures 8 and 9": _group_blocks(study, settings, figures),
        "Additional results: alternative solvers": _solver_blocks(study, figures, tables),
    }
    section = Section(
        "Can word counts predict trained word vectors?",
        list(_summary_blocks(study, claims, settings, figures)),
        [Chapter(title, list(blocks)) for title, blocks in chapters.items()],
    )
    latex = {name: latex_file(name, file_tables) for name, file_tables in tables.items()}
    return Report(section, figures, latex)


def _draw_figures(study: StudyTables, settings: ReportSettings, processes: int) -> _Figures:
    """Draw all figures, keyed by file stem.

    Drawing takes most of the report's run time. It is parallelised with processes because
    matplotlib is not thread-safe.
    """
    tasks = {
        outputs.RELATIVE_ERROR_FIGURE: partial(draw_relative_errors, study),
        outputs.R2_FIGURE: partial(draw_r2, study),
        outputs.ERROR_HEATMAP: partial(draw_error_heatmap, study),
        outputs.WORD_FIGURE: partial(draw_frequency_profile, study),
    }
    for target in study.targets:
        for kind in _BENCHMARK_KINDS:
            tasks[outputs.curve_figure_name(kind, target)] = partial(
                draw_learning_curves, study, kind, target
            )
    for position, group_names in enumerate(settings.group_figures):
        rows = select_rows(study.group_rows, figure=outputs.FIRST_GROUP_FIGURE_NUMBER + position)
        tasks[outputs.group_figure_name(position)] = partial(draw_group_heatmap, rows, group_names)
    tasks[outputs.COMPONENT_FIGURE] = partial(draw_component_heatmap, study.group_components)
    if processes == 1:
        return {name: draw() for name, draw in tasks.items()}
    # Use fork, because a spawned process would re-execute the Snakemake rule's script.
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
        return dict(zip(tasks, pool.map(operator.call, tasks.values()), strict=True))


def _build_tables(study: StudyTables, claims: pd.DataFrame) -> _Tables:
    """Build all tables, keyed by LaTeX file stem. Tables with no rows in this run are dropped."""
    verdict_table = Table(
        "This run's verdicts on the claims of Bollegala et al. (2017), and on our own claims.",
        ("Claim", "Verdict", "With alternative solvers"),
        [
            (finding.claim, finding.verdict, " ".join(solver_disagreements(row)))
            for finding, row in zip(claims_to_findings(claims), claims.itertuples(), strict=True)
        ],
        n_text_columns=3,
    )
    tables = {
        "table1_hyperparameters": [layouts.hyperparameter_table(study)],
        "table2_rmse": [layouts.rmse_table(study)],
        "table3_pos": [layouts.pos_table(study)],
        "coverage": [layouts.file_coverage_table(study)],
        "further_pos": [layouts.pos_effect_size_table(study)],  # on the further test set
        "baselines": [layouts.baseline_table(study)],
        "outliers": [layouts.outlier_table(study)],
        "unit_rows": [layouts.sgd_vs_normalized_ridge_table(study)],
        "paired_sources": [layouts.source_comparison_table(study)],
        "paired_methods": [layouts.method_comparison_table(study)],
        "polysemy": [layouts.polysemy_table(study)],
        "ranks": [layouts.neighbour_rank_table(study)],
        "benchmarks": [layouts.benchmark_table(study, target) for target in study.targets],
        "groups": [layouts.group_similarity_table(study)],
        "claims": [verdict_table],
    }
    return {
        name: [table for table in file_tables if table.rows] for name, file_tables in tables.items()
    }


def _summary_blocks(
    study: StudyTables, claims: pd.DataFrame, settings: ReportSettings, figures: _Figures
) -> Iterator[Block]:
    yield Summary(
        summaries.describe_run(study, settings.corpus),
        list(summaries.main_findings(study, claims)),
        Picture(
            figures[outputs.RELATIVE_ERROR_FIGURE]["svg"],
            "Each map's test error divided by the error of predicting the zero vector, with 95% "
            "confidence intervals. Lower is better.",
        ),
        Findings(claims_to_findings(claims)),
    )
    # Claims are judged on the further test set, or on the paper's test set if there is none.
    n_unseen = study.corpus_stats["further"] or study.corpus_stats["test"]
    if n_unseen < _MIN_RELIABLE_TEST_SIZE:
        yield Notice(
            f"There are only {n_unseen} unseen words, so the confidence intervals and verdicts are "
            "approximate."
        )


def _error_blocks(study: StudyTables, claims: pd.DataFrame, tables: _Tables) -> Iterator[Block]:
    yield Paragraph(
        f"{summaries.describe_vectors(study.sources, study.targets)} The count vectors are called "
        "the source, and the trained vectors the target. For each source and target, we fit a "
        "linear map (a matrix C) by stochastic gradient descent (SGD), which makes repeated passes "
        f"over the {study.corpus_stats['train']:,} training words. An L2 penalty of strength λ "
        "keeps the weights small."
    )
    yield Paragraph(seeds_note(claims))
    yield from tables["coverage"] + tables["table1_hyperparameters"] + tables["table2_rmse"]
    yield from map(Notice, summaries.influential_word_notes(study))


def _word_blocks(study: StudyTables, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    yield Picture(
        figures[outputs.WORD_FIGURE]["svg"],
        f"Figure 1. Per-word results by frequency rank, for {format_pair(*study.primary_pair)}. A "
        "word's neighbour rank is the position of its true vector among the nearest neighbours of "
        "its predicted vector. In the paper, the neighbour rank is at most 100 for the "
        f"{paper.N_FREQUENT_WORDS:,} most frequent words.",
    )
    yield Collapsible("Table of per-word results", [word_table(study)])
    yield from tables["table3_pos"]
    if not tables["table3_pos"]:
        reason = study.wordnet_skip_reason or "no test word is in WordNet"
        yield Notice(f"Table 3 is omitted: {reason}.")


def _benchmark_blocks(study: StudyTables, figures: _Figures) -> Iterator[Block]:
    # Put the similarity figures before the analogy figures.
    curve_figures = sorted(
        (kind != "similarity", outputs.curve_figure_name(kind, target), kind, target)
        for kind in _BENCHMARK_KINDS
        for target in study.targets
        if available_panels(study, kind, target)
    )
    if not curve_figures:
        yield Notice(
            "These figures could not be drawn: they need LOG as a source and a vocabulary that "
            "covers the paper's English benchmarks. Any scores that could be computed are in "
            "`tables/benchmarks.tsv`."
        )
    else:
        yield from map(KeyResult, filter(None, [summaries.describe_similarity_scores(study)]))
        yield Paragraph(
            "A similarity score is the correlation between cosine similarities and human ratings. "
            "An analogy score is the fraction of questions answered correctly. In the paper, "
            "similarity scores reach those of the trained vectors after about 500 passes, while "
            "analogy scores mostly stay lower. The paper's scores are in-sample: the benchmark "
            "words are in the training set, so the map may memorise them. We therefore also fit a "
            "map without the benchmark words. Each curve is one map's score, and the dashed line "
            "is the score of the trained vectors. The band around a curve is a 95% confidence "
            "interval for the difference between that map's score and the trained vectors' score, "
            "on the same benchmark items. The difference is significant where the band excludes "
            "the dashed line. The last panel shows the prediction error."
        )
    for _, name, kind, target in curve_figures:
        number = outputs.curve_figure_number(kind, target)
        caption = f"Word {kind}, {format_pair('log', target)}."
        yield Picture(figures[name]["svg"], f"Figure {number}. {caption}" if number else caption)
    if missing := select_rows(study.availability, available=False)["benchmark"].tolist():
        yield Notice(
            f"Benchmarks missing from this run: {format_list(missing)}. See "
            "`tables/availability.tsv` for how to add them."
        )


def _group_blocks(
    study: StudyTables, settings: ReportSettings, figures: _Figures
) -> Iterator[Block]:
    if study.group_rows.empty:
        yield Notice(
            "These figures could not be drawn. To get them, define groups of related words from "
            "this corpus under `groups` in the config. Then list the pairs of groups to compare "
            "under `group_figures`."
        )
        return
    yield Paragraph(
        "Each row of C gives one context word's contribution to every dimension of the predicted "
        "vector. The paper claims that related words have similar rows. Each figure compares two "
        "groups of related words, with the dimensions sorted by how much the groups differ. This "
        "sorting would produce some pattern even in random data, so the verdict comes from a "
        "permutation test that does not depend on the order."
    )
    for position, (first, second) in enumerate(settings.group_figures):
        number = outputs.FIRST_GROUP_FIGURE_NUMBER + position
        if len(select_rows(study.group_rows, figure=number)):
            svg = figures[outputs.group_figure_name(position)]["svg"]
            yield Picture(svg, f"Figure {number}. The rows of C for {first} and {second}.")
    if len(study.group_components):
        yield Paragraph(
            "The dimensions of a trained embedding are arbitrary, so the columns of C cannot be "
            "labelled. We therefore also project the same rows onto the target's independent "
            "components, which can be labelled by their top words. The components are computed "
            "from the target vectors alone, by independent component analysis (ICA). If C is "
            "interpretable, each group should load on components whose top words are related to "
            "that group."
        )
        yield Picture(
            figures[outputs.COMPONENT_FIGURE]["svg"],
            "The same rows of C, projected onto independent components. For each group, we show "
            "the three components with the highest mean loading. Each component is labelled by its "
            "top words.",
        )


def _solver_blocks(study: StudyTables, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    yield Bullets(
        [
            "`sgd` is the paper's method. The verdicts and all results above are based on it.",
            "`exact` solves the paper's equation 4 exactly. This is ridge regression, with a "
            "separately tuned λ.",
            "`unit` is our own variant: ridge regression on L2-normalised count vectors, with an "
            "intercept and scaled columns.",
        ]
    )
    best_sources = (
        summaries.describe_best_sources(study, method)
        for method in ("sgd", *outputs.ALTERNATIVE_SOLVERS)
    )
    yield Paragraph(" ".join([summaries.describe_r2_by_method(study), *filter(None, best_sources)]))
    yield Picture(
        figures[outputs.R2_FIGURE]["svg"],
        "R² of each map, with 95% confidence intervals. An R² of 1 is a perfect prediction, and 0 "
        "is no better than predicting the mean vector. An arrow marks a value beyond the left edge "
        "of the plot.",
    )
    yield from tables["baselines"]
