"""The section of the report on the paper's open questions."""

import pandas as pd

from countbridge._report.blocks import (
    Answer,
    Block,
    Chapter,
    Findings,
    Fold,
    Paragraph,
    Picture,
    Section,
    SortableTable,
    Summary,
    Table,
)
from countbridge._report.dot_plot import dot_plot
from countbridge._report.latex import latex_file
from countbridge._report.numbers import fixed, listed, percent_interval, span
from countbridge._report.style import Images, column_drawing, label, rendered_formats
from countbridge._studies.beyond.claims import Frames
from countbridge._studies.bollegala.figures import LOWEST_R2
from countbridge._studies.bollegala.paper import in_order, title
from countbridge._studies.bollegala.tables import dimensions_of, only, where
from countbridge._studies.claims import findings, judging_set, seeds_note, tally
from countbridge._studies.outputs import (
    ALL_FACTORS,
    BEST,
    BEYOND_FIGURE,
    BEYOND_LATEX,
    BEYOND_METHODS,
)
from countbridge._studies.page import Report

_MAX_WORDS = 15_000
_MAPS = {
    "nonlinear": "A nonlinear map, which adds a small neural network,",
    "local": "A local map, which is adjusted for each neighbourhood of words,",
    "shared": "One map that is shared by all kinds of trained vector",
}
_METHODS = (
    "A source is a way to weigh the counts (RAW, LOG or PPMI), and a target is a kind of trained "
    "vector. Each map's source and settings are chosen on a separate sample, the validation words. "
    "The linear map is the best of the first study's three fits and of one that also draws on the "
    "vectors of a word's contexts. The local map corrects the latter apart in each band of "
    "frequency, and then in each neighbourhood. The nonlinear map has a small neural network in "
    "place of the neighbourhoods. The shared map is one linear map to the mean of all targets, "
    "once they are rotated to agree."
)
_FACTOR_NAMES = {
    "frequency": "how often a word occurs",
    "senses": "how many senses it has",
    "instability": "how much its vector changes when training is repeated",
}
_FACTORS = (
    "Training is partly random, so another seed gives other vectors. A word's instability is its "
    "error when its vector is predicted from another seed's. Its senses are those that the English "
    "dictionary WordNet lists. The share is that of the variance in the logarithm of the error."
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
    """The section, with its figure and LaTeX. `frames` has the study's tables, and coverage."""
    tables = scores, paired, factors = _scores(frames), _paired(frames), _factors(frames)
    claims, images = frames["beyond_claims"], _draw_maps(frames)
    changes = [said for method in _MAPS if (said := _change_in_error(frames, method))]
    summary = Summary(
        "A linear map can predict much of a word's trained vector, such as word2vec's, from counts "
        "of the words around it. Bollegala et al. (2017) ask whether other maps would do better. "
        "This run fitted three more kinds, and tested each on words that it had not seen. R² is "
        "the share of the variation in those words' vectors that a map explains, and the rest is "
        "its unexplained variance.",
        [*changes, _what_explains_errors(frames)],
        Picture(images["svg"], "R² of each kind of map, from the counts that suit it best."),
    )
    chapters: dict[str, list[Block]] = {
        "Do other maps beat the linear one?": [
            Answer(" ".join(changes)),
            Paragraph(_METHODS),
            Fold("Each map's R², by source and target", [paired, scores]),
        ],
        "What makes a word hard to predict?": [
            Answer(_what_explains_errors(frames)),
            Paragraph(_FACTORS),
            Fold("The factors, and a table of the words", [factors, _words(frames)]),
        ],
        "Do our own claims about these maps hold?": [
            Answer(tally(claims, "our")),
            Paragraph(
                "Each of the paper's open questions is put here as a claim. Brackets are 95% "
                f"intervals. {seeds_note(claims)} Open a claim to see its figures and rule."
            ),
            Findings(findings(claims)),
        ],
    }
    section = Section(
        "Can a richer map do better than a linear one?",
        [summary],
        [Chapter(title, blocks) for title, blocks in chapters.items()],
    )
    latex = {
        name: latex_file(name, [each]) for name, each in zip(BEYOND_LATEX, tables, strict=True)
    }
    return Report(section, {BEYOND_FIGURE: images}, latex)


def _change_in_error(frames: Frames, method: str) -> str | None:
    cuts = where(frames["beyond_paired"], source=BEST, method=method)["cut"].dropna()
    if len(cuts) < (2 if method == "shared" else 1):
        return None
    if cuts.min() < 0 < cuts.max():
        change = f"from {-cuts.min():.0%} more to {cuts.max():.0%} less"
    else:
        change = f"{span(cuts.abs(), '{:.0%}'.format)} {'less' if cuts.max() > 0 else 'more'}"
    return f"{_MAPS[method]} leaves {change} unexplained variance than the best linear map."


def _what_explains_errors(frames: Frames) -> str:
    factors = frames["beyond_factors"].dropna(subset="alone")
    if factors.empty:
        return "There are too few unseen words to tell what makes a word hard to predict."
    known = [text for name, text in _FACTOR_NAMES.items() if name in set(factors["factor"])]
    shares = span(where(factors, factor=ALL_FACTORS)["alone"], "{:.0%}".format)
    return f"Of the differences between words' errors, {shares} go with {listed(known)}."


def _draw_maps(frames: Frames) -> Images:
    best = where(frames["beyond_paired"], source=BEST)
    targets = list(best["target"].unique())
    r2 = best.pivot(index="target", columns="method", values="r2").reindex(targets)
    r2["linear"] = best.groupby("target")["rival_r2"].first()
    series = {method: r2[[method] * 3] for method in BEYOND_METHODS if method in r2}
    with column_drawing(0.8 + 0.5 * len(targets)) as figure:
        axes = figure.subplots()
        dot_plot(axes, [label(title(target)) for target in targets], series, LOWEST_R2)
        axes.set(
            xlim=(min(0, max(r2.min(axis=None), LOWEST_R2) - 0.04), 1), xlabel="R² on unseen words"
        )
        figure.legend(loc="outside upper center", ncols=4)
        return rendered_formats(figure)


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
        note="Errors are those of the best linear map. Only words that have every factor count.",
    )


def _words(frames: Frames) -> SortableTable:
    every = frames["beyond_words"]
    words = every.iloc[:: -(-len(every) // _MAX_WORDS)]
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
