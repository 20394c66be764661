"""The first study's section of the report: its summary, and a chapter for each question."""

import multiprocessing
import operator
from collections.abc import Iterator, Sequence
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
    folded,
)
from countbridge._report.latex import latex_table
from countbridge._report.numbers import percent, whole
from countbridge._report.style import Images
from countbridge._studies import outputs
from countbridge._studies.bollegala import answers, layouts, paper
from countbridge._studies.bollegala.figures import (
    curves_gap,
    draw_curves,
    draw_errors,
    draw_groups,
    draw_r2,
    draw_words,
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
    # Each chapter defines the terms that it brings in. The claims use them all, so they come late.
    chapters = {
        "How well does each map predict?": _errors(study, claims, figures, tables),
        "Does the way of fitting matter?": _solvers(study, tables),
        "Do predicted vectors score as well as trained ones?": _scores(study, figures, tables),
        "Which words are predicted well?": _words(study, figures, tables),
        "Does the map treat related words alike?": _groups(study, setup, figures, tables),
        "Do the paper's claims hold here?": _claims(claims),
        "How far do these results carry?": against_ukwac(study, setup),
    }
    section = Section(
        "Can word counts predict trained word vectors?",
        list(_summary(study, claims, setup, figures)),
        [Chapter(title, list(blocks)) for title, blocks in chapters.items()],
    )
    latex = {name: _latex(parts) for name, parts in tables.items()}
    return Report(section, figures, latex)


def _figures(study: StudyTables, setup: Setup, processes: int) -> _Figures:
    """Drawing is most of the report's time, and matplotlib can use no threads."""
    drawings = {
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


def _latex(tables: Sequence[Table]) -> str:
    return "\n".join(map(latex_table, tables)) or "% This table does not apply to this run.\n"


def _summary(
    study: StudyTables, claims: pd.DataFrame, setup: Setup, figures: _Figures
) -> Iterator[Block]:
    yield Summary(
        answers.what_was_run(study, setup.corpus),
        list(answers.main_findings(study, claims)),
        Picture(
            figures[outputs.R2_FIGURE]["svg"],
            "R² of each map, with its 95% interval, for three ways of fitting it: by small steps "
            "(SGD), by solving its equations exactly, and by SGD on count vectors of length 1. An "
            "arrow marks a value beyond the left edge.",
        ),
    )
    if (words := study.facts["further"] or study.facts["test"]) < _FEW_TEST_WORDS:
        yield Notice(f"There are only {words} unseen words, so intervals and verdicts are rough.")


def _errors(
    study: StudyTables, claims: pd.DataFrame, figures: _Figures, tables: _Tables
) -> Iterator[Block]:
    facts = study.facts
    further = (
        f" A single word can sway so small a sample, so {facts['further']:,} further words are "
        "kept out as well, and they give the figures above."
    )
    yield Answer(answers.r2_by_source(study))
    yield Paragraph(
        "A source is a way to weigh the counts, a target is a kind of trained vector, and each "
        f"pair of the two has its own map. It is fitted on {facts['train']:,} training words, and "
        f"its settings are chosen on {facts['validation']:,} validation words. The paper measures "
        f"it on test words, of which there are {facts['test']:,} here."
        + (further if facts["further"] else "")
    )
    yield Paragraph(
        "R² can be compared between targets. The paper gives RMSE, the root of the mean squared "
        "error, which also depends on how long a target's vectors are. Every RMSE on this page is "
        "per dimension, as in the paper's Table 2. An interval shows how much a figure would vary "
        f"with another sample of words. {seeds_note(claims)}"
    )
    yield from map(Notice, answers.swaying_words(study))
    heatmap = Picture(figures[outputs.ERROR_HEATMAP]["svg"], "Darker is better.")
    yield from _folded(
        "Each map's R² and RMSE, beside simple guesses", tables, "coverage", "baselines", "outliers"
    )
    yield Fold("The paper's Table 2, beside our test words", [heatmap, *tables["table2_rmse"]])
    yield from _folded("Is the difference between two sources real?", tables, "paired_sources")


def _solvers(study: StudyTables, tables: _Tables) -> Iterator[Block]:
    yield Answer(answers.best_source_by_solver(study))
    yield Paragraph(
        "The paper fits by stochastic gradient descent (SGD), which improves the map a little for "
        "each training word. One visit to all of them is a pass, and a penalty λ keeps the map's "
        "weights small. The exact solver finds the same problem's best map directly, but it cannot "
        "stop early, which can help on unseen words. A word's row of counts grows with its "
        "frequency, and its trained vector hardly does. Scaling each row to unit length takes "
        "that difference away."
    )
    yield from _folded(
        "The paper's Table 1: the chosen λ and passes", tables, "table1_hyperparameters"
    )
    yield from _folded("The solvers, pair by pair", tables, "unit_rows", "paired_methods")


def _folded(title: str, tables: _Tables, *names: str) -> list[Fold]:
    return folded(title, (table for name in names for table in tables[name]))


def _scores(study: StudyTables, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    removed, training = study.facts["held_out"], study.facts["train"]
    if tables["benchmarks"]:
        yield Answer(
            answers.benchmark_scores(study)
            or "The paper asks this of LOG on its own benchmarks, which are English. This run "
            "leaves LOG out, or its vocabulary covers too few of their items."
        )
        yield Paragraph(
            "A benchmark is a list of items that people have judged. On pairs of similar words, "
            "the score is Spearman's correlation of their ratings with the vectors' cosines. On "
            "analogies, such as “man is to king as woman is to queen”, it is the share of right "
            "answers, which CosAdd, CosMul and MaxDiff pick in different ways. The original score "
            "is that of the trained vectors. Items with an unknown word are left out."
        )
        yield Paragraph(
            "In-sample scores are the paper's: the benchmarks' words are among the training words, "
            "so the map may simply have memorised their vectors. Held-out scores come from a "
            f"second fit without any benchmark word, which removes {removed:,} of the "
            f"{training:,} training words ({percent(removed / training)}). Only those show what "
            "the map has learnt."
        )
        yield from _folded("Every score", tables, "benchmarks")
    else:
        yield Answer(
            "Benchmark scores do not apply: this vocabulary covers too few items of any benchmark "
            "at hand. The built-in ones are English; list files of your own under `benchmarks`."
        )
    yield from _curves(study, figures)
    if (missing := layouts.unavailable(study.availability)).rows:
        yield missing


def _words(study: StudyTables, figures: _Figures, tables: _Tables) -> Iterator[Block]:
    yield Answer(answers.well_predicted_words(study))
    yield Paragraph(
        "A word's neighbour rank is where its true vector comes when all words are sorted by "
        "their cosine with its prediction, so 1 is best. Its part of speech and its number of "
        "senses (its polysemy) come from the English dictionary WordNet."
    )
    words = Picture(
        figures[outputs.WORD_FIGURE]["svg"],
        "Figure 1. Each word's frequency, error, neighbour rank and number of senses, for "
        f"{pair_title(*study.featured)}. The paper shows training words alone.",
    )
    yield Fold("The paper's Figure 1, and a table of the words", [words, word_table(study)])
    yield from _folded("Neighbour ranks and senses, pair by pair", tables, "ranks", "polysemy")
    yield from _folded("The paper's Table 3: parts of speech", tables, "table3_pos", "further_pos")
    if not tables["table3_pos"]:
        gap = study.wordnet_gap or "no test word is in WordNet"
        yield Notice(f"Table 3 does not apply: {gap}.")


def _curves(study: StudyTables, figures: _Figures) -> Iterator[Block]:
    for kind in _KINDS:
        if gap := curves_gap(study, kind):
            yield Notice(f"The {kind} figures do not apply. {gap}")
            continue
        pictures = []
        for target in sorted(study.targets, key=lambda name: outputs.curve_figure(kind, name)):
            number = outputs.curve_number(kind, target)
            caption = (
                f"Word {kind} as SGD goes on, {pair_title('log', target)}. Bands are 95% "
                "intervals, and each panel gives the number of items that were scored."
            )
            svg = figures[outputs.curve_figure(kind, target)]["svg"]
            pictures.append(Picture(svg, f"Figure {number}. {caption}" if number else caption))
        yield Fold(f"The paper's figures of {kind} scores against passes", pictures)


def _groups(
    study: StudyTables, setup: Setup, figures: _Figures, tables: _Tables
) -> Iterator[Block]:
    yield Answer(answers.related_words(study))
    yield Paragraph(
        "The map is a matrix, C. It has a row for each word that can stand near another, which "
        "says what that neighbour adds to each dimension of a prediction. If the dimensions carry "
        "meaning, then related words, such as the colours, should have similar rows."
    )
    pictures = []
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
        caption = (
            f"Figure {number}. The rows of C for {first} and {second}. Dimensions are ordered by "
            "the difference between the groups, which would show some pattern even in noise. The "
            "test does not depend on the order."
        )
        pictures.append(Picture(figures[outputs.group_figure(position)]["svg"], caption))
    if pictures:
        yield Fold("The paper's figures of the rows", pictures)
    if study.group_tests["words"].any():
        yield from _folded("The tests", tables, "groups")


def _claims(claims: pd.DataFrame) -> Iterator[Block]:
    yield Answer(answers.verdicts(claims))
    yield Paragraph(
        "Each claim has a rule, and is unclear if the evidence neither meets it nor goes against "
        "it. The paper's own method, SGD, gives the verdict. Claims about errors are judged with "
        "the exact solver and with unit rows too, and a note says where those disagree. A random "
        "projection (Rand) is a map of random numbers. Open a claim to see its figures and rule."
    )
    yield Findings(findings(claims))


def against_ukwac(study: StudyTables, setup: Setup) -> list[Block]:
    """The chapter that sets this run's size and methods beside the paper's."""
    facts = study.facts
    rows = [
        ("Tokens (here, of vocabulary words)", facts["tokens"], paper.TOKENS),
        ("Vocabulary", facts["words"], paper.WORDS),
        ("Tokens per word", facts["tokens"] / facts["words"], paper.TOKENS / paper.WORDS),
        ("Occurrences of the rarest word", facts["least_count"], paper.MIN_COUNT),
        ("Window", setup.window, paper.WINDOW),
        ("Target dimensions", setup.dimensions, paper.DIMENSIONS),
        ("Validation words", facts["validation"], paper.HELD_OUT_WORDS),
        ("Test words", facts["test"], paper.HELD_OUT_WORDS),
        ("Most passes on the benchmarks", max(study.benchmarks["passes"], default=0), paper.PASSES),
    ]
    table = Table(
        "ukWaC is a crawl of English web pages in the .uk domain.",
        ("", "here", "published", "ratio"),
        [(name, whole(ours), whole(its), f"{ours / its:.2g}") for name, ours, its in rows],
        published=(2,),
    )
    tests = where(study.words, split="test")["count"]
    points = [
        f"The median test word occurs {whole(tests.median())} times here. The paper's test words "
        f"are among the most frequent {percent(paper.TEST_RANKS / paper.WORDS)} of its vocabulary. "
        "The fewer times a word occurs, the noisier are both its counts and its trained vector.",
        "The paper trained with the original word2vec and GloVe programs, and fitted with Vowpal "
        "Wabbit. This run uses other implementations and its own SGD, so the best λ and number "
        "of passes need not agree even on the same corpus.",
        "Intervals resample words or benchmark items, and leave out the variation between corpora.",
    ]
    if facts["words"] < paper.WORDS / 2:
        points.insert(
            1,
            f"Neighbours and answers to analogies are sought among {facts['words']:,} words, so a "
            "high rank is easier to reach than in the paper.",
        )
    if "raw" in study.sources:
        points.append(
            "SGD takes smaller steps on RAW, by a rule that was designed with the default corpus's "
            "errors in view. Verdicts about RAW speak of this solver."
        )
    details = Fold("This run beside the paper's", [table, Bullets(points)])
    return [Answer(answers.reach(study)), details]
