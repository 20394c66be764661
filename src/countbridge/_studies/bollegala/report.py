"""The first study's section of the report: its main results in words, and its chapters."""

import multiprocessing
import operator
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from countbridge._report.blocks import (
    Block,
    Bullets,
    Chapter,
    Findings,
    Notice,
    Paragraph,
    Picture,
    Section,
    Table,
)
from countbridge._report.latex import latex_table
from countbridge._report.numbers import fixed, listed, percent, signed, span, whole
from countbridge._report.style import Images
from countbridge._studies import outputs
from countbridge._studies.bollegala import layouts, paper
from countbridge._studies.bollegala.figures import (
    curves_gap,
    draw_curves,
    draw_errors,
    draw_groups,
    draw_words,
)
from countbridge._studies.bollegala.layouts import word_table
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.tables import FEWEST_ITEMS, StudyTables, per_dimension, where
from countbridge._studies.claims import findings, seeds_note
from countbridge._studies.outputs import Setup
from countbridge._studies.page import Report

_KINDS = ("similarity", "analogy")
_Figures = dict[str, Images]
_Tables = dict[str, list[Table]]

_FEW_TEST_WORDS = 100
_LARGE_SHARE = 1 / 3
_CORPORA = {
    "nltk": "a mixture of news, fiction, the Bible, speeches, film reviews and web text from NLTK",
    "quick": "some Wikipedia articles and Australian news, from gensim's test data",
    "text8": "text8, from Wikipedia",
    "wikitext103": "WikiText-103, from Wikipedia",
}


def build_report(
    study: StudyTables, claims: pd.DataFrame, setup: Setup, processes: int = 1
) -> Report:
    """The study's section, its figures and its LaTeX tables."""
    study = per_dimension(study)
    figures, tables = _figures(study, setup, processes), _tables(study, claims)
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


def _figures(study: StudyTables, setup: Setup, processes: int) -> _Figures:
    """Drawing is most of the report's time, and matplotlib can use no threads."""
    drawings = {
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
        ("Claim", "Verdict"),
        [(finding.claim, finding.verdict) for finding in findings(claims)],
        labels=2,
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


def _papers_tables(study: StudyTables, tables: _Tables) -> Iterator[Block]:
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


def _further(study: StudyTables, tables: _Tables) -> Iterator[Block]:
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


def _scores(study: StudyTables, tables: _Tables) -> Iterator[Block]:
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
    if (missing := layouts.unavailable(study.availability)).rows:
        yield missing


def _words(study: StudyTables, figures: _Figures, tables: _Tables) -> Iterator[Block]:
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


def _curves(study: StudyTables, figures: _Figures) -> Iterator[Block]:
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


def _groups(
    study: StudyTables, setup: Setup, figures: _Figures, tables: _Tables
) -> Iterator[Block]:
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


def headlines(study: StudyTables, claims: pd.DataFrame) -> list[Block]:
    """The opening paragraph and the main results."""
    facts, counts = study.facts, where(claims, origin="paper")["verdict"].value_counts()
    holds, fails, unclear = (counts.get(name, 0) for name in ("holds", "fails", "unclear"))
    opening = (
        "Can a linear map C turn a word's co-occurrence counts into its trained embedding? This "
        "run repeats the study of Bollegala, Hayashi and Kawarabayashi (2017) on "
        f"{facts['tokens']:,} occurrences of {facts['words']:,} distinct words. The paper's "
        f"ukWaC had about {paper.TOKENS // 10**9} billion of {paper.WORDS:,}. Of the "
        f"paper's {counts.sum()} claims below, the evidence here supports {holds}, goes against "
        f"{fails} and leaves {unclear} unclear. The other {len(claims) - counts.sum()} are our "
        "own. A claim that fails here may still hold for ukWaC."
    )
    scale = (
        "Every error on this page is an RMSE per dimension: the root of the mean squared error "
        f"over words and dimensions, as in the paper's Table 2. {seeds_note(claims)}"
    )
    blocks: list[Block] = [Paragraph(opening), Bullets(list(_results(study))), Paragraph(scale)]
    if (words := facts["further"] or facts["test"]) < _FEW_TEST_WORDS:
        caution = f"There are only {words} {study.judges}, so intervals and verdicts are rough."
        blocks.append(Notice(caution))
    return blocks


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
        "This run beside the paper's.",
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
    text = _CORPORA.get(
        setup.corpus or "", "that of the input files listed at the end of this page"
    )
    kinds = f"ukWaC is a crawl of English web pages in the .uk domain. The text here is {text}."
    return [Paragraph(kinds), table, Bullets(points)]


def _results(study: StudyTables) -> Iterator[str]:
    plain, unit = (where(study.further_rmse, method=method) for method in ("sgd", "sgd_unit"))
    best = plain.sort_values("r2", ascending=False, kind="stable").iloc[0]
    by_source = (f"{title(s)} {_r2(plain, s)}" for s in study.sources)
    yield (
        f"On unseen words the best map is {pair_title(best['source'], best['target'])}, with R² "
        f"{fixed(best['r2'], 2)}. By source, R² is: {'; '.join(by_source)}. At 0, a map does no "
        "better than the mean vector."
    )
    by_source = (f"{title(s)} {_r2(unit, s)}" for s in study.sources)
    yield f"With source rows scaled to unit length, R² is: {'; '.join(by_source)}."
    for name, worst in {"test words": study.outliers, study.judges: study.further_outliers}.items():
        if len(swayed := worst[worst["share"] > _LARGE_SHARE]):
            pairs = listed(pair_title(row.source, row.target) for row in swayed.itertuples())
            yield (
                f"One of the {name} ({listed(f'“{word}”' for word in swayed['word'].unique())}) "
                f"makes {span(swayed['share'], percent)} of the squared error of {pairs}, so those "
                "errors say little of a typical word."
            )
    source = study.featured[0]
    chosen = where(study.benchmarks, source=source, metric="spearman").dropna(subset="delta")
    chosen = chosen[chosen["covered"] >= FEWEST_ITEMS]
    chosen = chosen[chosen["chosen"].astype(bool) & (chosen["benchmark"] != "semeval")]
    if len(chosen):
        seen, unseen = (where(chosen, setting=s)["delta"].mean() for s in ("in_sample", "held_out"))
        yield (
            f"From {title(source)}, similarity scores differ from the original's by {signed(seen)} "
            f"on average in-sample, as the paper measures them, and by {signed(unseen)} with the "
            f"benchmarks' words held out of the fit ({chosen['benchmark'].nunique()} benchmarks; "
            f"{listed(map(title, study.targets))})."
        )


def _r2(errors: pd.DataFrame, source: str) -> str:
    return span(where(errors, source=source)["r2"], lambda value: fixed(value, 2))
