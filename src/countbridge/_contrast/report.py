"""What a contrast shows: its findings, its figures and its page. Users' words stay plain text."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._errors import printable
from countbridge._report import style
from countbridge._report.blocks import (
    Block,
    Chapter,
    Notice,
    Paragraph,
    Picture,
    Section,
    SortableTable,
    Table,
)
from countbridge._report.numbers import fixed, interval, p_value, whole
from countbridge._report.page import render_page, render_section
from countbridge._report.style import Images

_LEVEL = 0.05

_PANELS_ACROSS = 3

_KEY = (
    "`distance` is the squared distance between the groups' mean vectors, less what sampling noise "
    "adds. Without a difference it is near 0, on either side. `ordinary` is the distance of an "
    "ordinary word. `excess_q` and `q` are the two tests' p-values, adjusted for the number of "
    "rows: of those up to 0.05, about one in twenty is a false alarm. `change` ranks words against "
    "each other, and is no test."
)
_CAVEAT = (
    "A word's vector comes from the words around it. So a difference may be one of sense, but also "
    "one of topic or of style. Read the passages before you name it."
)
_CAPTIONS = {
    "intervals": "How far the meanings lie apart.",
    "timeline": "Each period's distance from the word's first one, with its 95% interval.",
}


def findings(table: pd.DataFrame) -> list[str]:
    """A paragraph for each test: what it asks, and how many rows pass it."""
    stands_out = f"{_passing(table['excess_q'])} stand out, with `excess_q` up to {_LEVEL}."
    if table["ordinary"].isna().all():
        stands_out = "The corpus has too few common words to tell which words stand out."
    return [
        f"{stands_out} This test asks whether a word differs by more than the corpus's ordinary "
        "words do. It is the one to go by, since style alone changes the contexts of every word.",
        f"{_passing(table['q'])} differ at all, with `q` up to {_LEVEL}. This test asks only "
        "whether a word's contexts differ by more than chance would give.",
    ]


def leading(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """The rows that stand out and then the others, each by falling `change`."""
    ranked = table.sort_values("change", ascending=False, kind="stable")
    stands_out = ranked["excess_q"] <= _LEVEL
    return pd.concat([ranked[stands_out], ranked[~stands_out]]).head(count)


def _passing(q: pd.Series) -> str:
    return f"{(q <= _LEVEL).sum():,} of {q.count():,} comparisons"


def draw_intervals(rows: pd.DataFrame) -> style.Images:
    """A line for each row of the table, from the top down."""
    if rows.empty:
        return style.empty_figure("No word has enough units to be compared.")
    names = rows["word"].map(style.label)
    if rows["term"].nunique() > 1:
        names += ": " + rows["term"].map(style.label)
    with style.drawing(7, 1.1 + 0.24 * len(rows)) as figure:
        axes, positions = figure.subplots(), np.arange(len(rows))
        axes.axvline(0, color=style.GREY, linewidth=0.8)
        axes.plot(rows["ordinary"], positions, "|", color="black", ms=11, label="An ordinary word")
        stands_out, differs = ((rows[q] <= 0.05).to_numpy() for q in ("excess_q", "q"))
        for chosen, colour, fill, label in (
            (stands_out, style.BLUE, style.BLUE, "Stands out"),
            (differs & ~stands_out, style.BLUE, "white", "Differs"),
            (~differs & ~stands_out, style.GREY, "white", "Neither"),
        ):
            some = rows[chosen]
            axes.hlines(positions[chosen], some["low"], some["high"], color=colour)
            axes.plot(some["distance"], positions[chosen], "o", color=colour, mfc=fill, label=label)
        axes.set_yticks(positions, names)
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Distance, with its 95% interval")
        figure.legend(loc="outside upper right", ncols=4)
        return style.rendered_formats(figure)


def draw_timeline(timeline: pd.DataFrame, periods: list[str]) -> style.Images:
    """A panel for each word. The first period that uses it is at 0 by definition."""
    words = timeline.dropna(subset="distance")["word"].unique()
    if not len(words):
        return style.empty_figure("No word has enough units in two periods.")
    across = min(_PANELS_ACROSS, len(words))
    down, positions = -(-len(words) // across), np.arange(len(periods))
    with style.drawing(1.5 + 2.6 * across, 1 + 1.8 * down) as figure:
        panels = figure.subplots(down, across, squeeze=False).ravel()
        for axes, word in zip(panels, words, strict=False):
            rows = timeline.loc[timeline["word"] == word, ["distance", "low", "high"]]
            before = np.full((len(periods) - len(rows) - 1, 3), np.nan)
            distance, low, high = np.vstack([before, np.zeros(3), rows]).T
            axes.axhline(0, color=style.GREY, linewidth=0.8)
            axes.vlines(positions, low, high, color=style.SKY)
            axes.plot(positions, distance, "o-")
            axes.set_title(style.label(word))
            axes.set_xticks(
                positions, [style.label(each).replace(" to ", "\nto ") for each in periods]
            )
            axes.set_xlim(-0.4, len(periods) - 0.6)
            axes.tick_params("x", labelsize=7)
        for axes in panels[len(words) :]:
            axes.set_axis_off()
        figure.supylabel("Distance from its first period", fontsize=9)
        return style.rendered_formats(figure)


def contrast_page(
    corpus: EmbeddedCorpus,
    tables: Mapping[str, pd.DataFrame],
    shown: pd.DataFrame,
    figures: Mapping[str, Images],
    settings: Mapping[str, object],
) -> str:
    """`shown` holds the rows of the table of contrasts that the page dwells on."""
    blocks = list(_findings(tables["contrasts"], shown, figures))
    chapters = [_word_chapter(word, tables) for word in shown["word"].unique()]
    section = Section(printable(f"Meaning by {corpus.spec.title}"), blocks, chapters)
    rows = [
        [name, printable(", ".join(value) if isinstance(value, list) else str(value)) or "none"]
        for name, value in settings.items()
    ]
    making = Chapter("How this was made", [Table("Settings", ["Name", "Value"], rows, labels=2)])
    return render_page(printable(corpus.documents.title), [render_section(section)], making)


def _findings(
    table: pd.DataFrame, shown: pd.DataFrame, figures: Mapping[str, Images]
) -> Iterator[Block]:
    yield from map(Paragraph, findings(table))
    if untested := table["p"].isna().sum():
        yield Notice(f"{untested:,} of {len(table):,} rows have no test. Their `note` says why.")
    header = ["word", "term", "distance [95%]", "ordinary", "excess_q", "q", "change"]
    rows = [
        [
            *map(printable, (row.word, row.term)),
            *(interval(row.distance, row.low, row.high), fixed(row.ordinary)),
            *(p_value(row.excess_q), p_value(row.q), fixed(row.change)),
            *(whole(row.occurrences), whole(row.units)),
        ]
        for row in shown.itertuples()
    ]
    is_all = len(shown) == table["distance"].count()
    caption = "The comparisons" if is_all else f"The {len(shown)} rows that stand out most"
    yield Table(caption, [*header, "occurrences", "units"], rows, labels=2, note=_KEY)
    if len(noted := shown[shown["note"] != ""]):
        cells = noted[["word", "term", "note"]].map(printable).to_numpy().tolist()
        yield Table("Notes", ["word", "term", "note"], cells, labels=3)
    yield from (Picture(images["svg"], _CAPTIONS[name]) for name, images in figures.items())
    yield Paragraph(_CAVEAT)
    if len(shown) < len(table):
        rounded = table.round(
            dict.fromkeys(table, 3) | dict.fromkeys(("p", "q", "excess_p", "excess_q"), 6)
        )
        cells = rounded.astype(object).where(table.notna(), None).to_numpy().tolist()
        yield SortableTable("All rows", list(table.columns), cells)


def _word_chapter(word: str, tables: Mapping[str, pd.DataFrame]) -> Chapter:
    near, quoted = (
        each[each["word"] == word] for each in (tables["neighbours"], tables["passages"])
    )
    neighbours = [
        [
            printable(group),
            *(
                printable(", ".join(rows.loc[rows["kind"] == kind, "neighbour"]))
                for kind in ("nearest", "distinctive")
            ),
        ]
        for group, rows in near.groupby("group", sort=False)
    ]
    passages = [
        [printable(row.group), f"… {printable(row.passage)} …", str(row.line)]
        for row in quoted.itertuples()
    ]
    blocks = [
        Table("Neighbours", ["Group", "Nearest", "Nearer than in other groups"], neighbours, 3),
        Table("The most typical passages", ["Group", "Passage", "Line"], passages, 2),
    ]
    return Chapter(printable(word), blocks)
