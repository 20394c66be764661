"""The section of the report on the paper's open questions."""

import pandas as pd

from countbridge._report.blocks import Chapter, Findings, Paragraph, Section, SortableTable, Table
from countbridge._report.latex import latex_table
from countbridge._report.numbers import fixed, percent_interval
from countbridge._studies.beyond.claims import Frames
from countbridge._studies.bollegala.paper import in_order, title
from countbridge._studies.bollegala.tables import dimensions_of, only, where
from countbridge._studies.claims import findings, judging_set, seeds_note
from countbridge._studies.outputs import BEST, BEYOND_LATEX, BEYOND_METHODS
from countbridge._studies.page import Report

_MOST_WORDS = 15_000
_METHODS = (
    "The linear map is the best, on the validation words, of the first study's three fits and of "
    "one that also draws on the vectors of a word's contexts. The local map corrects the latter "
    "apart in each band of frequency, and then in each neighbourhood. The nonlinear map has a "
    "small neural network in place of the neighbourhoods. The shared map is one linear map to the "
    "mean of all targets, once they are rotated to agree."
)
_CEILING = (
    "The ceiling is the R² of the same target trained with another seed, and then mapped linearly. "
    "That has noise of its own, so a map may pass it. A target from a file has none."
)
_WORD_COLUMNS = {
    "word": "Word",
    "target": "Target",
    "count": "Occurrences",
    "senses": "Senses",
    "error": "RMSE per dimension",
    "r2": "R²",
    "neighbour_rank": "Neighbour rank",
    "instability": "Instability",
}


def beyond_report(frames: Frames) -> Report:
    """The section and its LaTeX tables. `frames` has the study's tables, and coverage."""
    tables = scores, paired, factors = _scores(frames), _paired(frames), _factors(frames)
    claims = frames["beyond_claims"]
    opening = (
        "Bollegala et al. end with open questions. Each is put here as a claim, and judged on "
        f"words that no fit or choice has seen. Brackets are 95% intervals. {seeds_note(claims)}"
    )
    chapters = [
        Chapter("Nonlinear, local and shared maps", [Paragraph(_METHODS), paired, scores]),
        Chapter("Which words map well", [factors, _words(frames)]),
    ]
    section = Section(
        "Past the linear map", [Paragraph(opening), Findings(findings(claims))], chapters
    )
    return Report(section, {}, dict(zip(BEYOND_LATEX, map(latex_table, tables), strict=True)))


def _unseen(table: pd.DataFrame, target: str) -> pd.DataFrame:
    own = where(table, target=target)
    return where(own, split=judging_set(own["split"]))


def _ceiling(frames: Frames, target: str) -> str:
    return fixed(only(_unseen(frames["beyond_ceiling"], target))["r2"])


def _scores(frames: Frames) -> Table:
    table, rows = frames["beyond"], []
    for source, target in in_order(zip(table["source"], table["target"], strict=True)):
        maps = [
            only(_unseen(table, target), source=source, method=method) for method in BEYOND_METHODS
        ]
        r2, mrr = ([fixed(each[column]) for each in maps] for column in ("r2", "mrr"))
        rows.append((title(target), title(source), *r2, _ceiling(frames, target), *mrr))
    return Table(
        "Every source and method, on the unseen words.",
        ("Target", "Source", *BEYOND_METHODS, "ceiling", *BEYOND_METHODS),
        rows,
        labels=2,
        spans=(("", 2), ("R²", 1 + len(BEYOND_METHODS)), ("MRR", len(BEYOND_METHODS))),
        note="MRR is the mean reciprocal rank of the true vector among a prediction's neighbours.",
    )


def _paired(frames: Frames) -> Table:
    rows = [
        (
            *(title(row.target), row.method, title(row.chosen_source), title(row.rival_source)),
            *(fixed(row.r2), fixed(row.rival_r2), _ceiling(frames, row.target)),
            percent_interval(row.cut, row.low, row.high),
        )
        for row in where(frames["beyond_paired"], source=BEST).itertuples()
    ]
    return Table(
        "Each method against the best linear map, and the share of its unexplained variance cut.",
        ("Target", "Method", "method", "linear", "method", "linear", "ceiling", "cut"),
        rows,
        labels=4,
        spans=(("", 2), ("Best source", 2), ("R²", 3), ("", 1)),
        note=_CEILING,
    )


def _factors(frames: Frames) -> Table:
    rows = [
        (
            *(title(row.target), row.factor, f"{row.words:,}"),
            percent_interval(row.alone, row.alone_low, row.alone_high),
            percent_interval(row.added, row.added_low, row.added_high),
        )
        for row in frames["beyond_factors"].itertuples()
    ]
    return Table(
        "The share of the variance in words' log error that each factor explains.",
        ("Target", "Factor", "words", "alone", "after the others"),
        rows,
        labels=2,
        note="Errors are those of the best linear map. A word's instability is its error when it "
        "is predicted from another seed's vector. Only words that have every factor count.",
    )


def _words(frames: Frames) -> SortableTable:
    every = frames["beyond_words"]
    words = every.iloc[:: -(-len(every) // _MOST_WORDS)]
    roots = words["target"].map(dimensions_of(frames["coverage"])) ** 0.5
    words = words.assign(
        target=words["target"].map(title),
        error=words["error"] / roots,
        instability=words["instability"] / roots,
    )
    words = words[list(_WORD_COLUMNS)].dropna(axis="columns", how="all").round(4)
    return SortableTable(
        "Each unseen word under its target's best linear map. Click a heading to sort.",
        [_WORD_COLUMNS[name] for name in words],
        words.astype(object).where(words.notna(), None).to_numpy().tolist(),
        f"These are {len(words):,} of the {len(every):,} rows of `tables/beyond_words.tsv`.",
    )
