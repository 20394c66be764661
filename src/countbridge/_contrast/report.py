"""The page of a contrast. Users' words stand only in titles and cells, which are plain text."""

from collections.abc import Iterator, Mapping

import pandas as pd

from countbridge._contrast.study import Study
from countbridge._errors import printable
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

_KEY = (
    "`distance` is the squared distance between the groups' mean vectors, less what sampling noise "
    "adds. Without a difference it is near 0, on either side. `p` is the share of random shuffles "
    "of the units that differ as much. Of the rows with `q` up to 0.05, about one in twenty is a "
    "false alarm. `change` ranks words against each other, and is no test."
)
_CAVEAT = (
    "A word's vector comes from the words around it. So a difference may be one of sense, but also "
    "one of topic or of style. Read the passages before you name it."
)
_CAPTIONS = {
    "intervals": "How far the meanings lie apart.",
    "timeline": "Each period's distance from the first one, with its 95% interval.",
}


def contrast_page(
    study: Study,
    tables: Mapping[str, pd.DataFrame],
    shown: pd.DataFrame,
    figures: Mapping[str, Images],
    settings: Mapping[str, object],
) -> str:
    """`shown` holds the rows of the table of contrasts that the page dwells on."""
    findings = list(_findings(tables["contrasts"], shown, figures))
    chapters = [_word_chapter(word, tables) for word in shown["word"].unique()]
    section = Section(printable(f"Meaning by {study.spec.by}"), findings, chapters)
    rows = [
        [name, printable(", ".join(value) if isinstance(value, list) else str(value)) or "none"]
        for name, value in settings.items()
    ]
    making = Chapter("How this was made", [Table("Settings", ["Name", "Value"], rows, labels=2)])
    return render_page(printable(study.documents.name), [render_section(section)], making)


def _findings(
    table: pd.DataFrame, shown: pd.DataFrame, figures: Mapping[str, Images]
) -> Iterator[Block]:
    tested, found = table["p"].count(), (table["q"] <= 0.05).sum()
    yield Paragraph(f"{found:,} of {tested:,} comparisons show a difference, at `q` up to 0.05.")
    if tested < len(table):
        untested = f"{len(table) - tested:,} of {len(table):,}"
        yield Notice(f"{untested} rows have no result. Their `note` says why.")
    is_all = len(shown) == tested
    if len(shown):
        header = ["word", "term", "distance [95%]", "change", "p", "q", "occurrences", "units"]
        rows = [
            [
                *map(printable, (row.word, row.term)),
                *(interval(row.distance, row.low, row.high), fixed(row.change)),
                *(p_value(row.p), p_value(row.q), whole(row.occurrences), whole(row.units)),
            ]
            for row in shown.itertuples()
        ]
        caption = "The comparisons" if is_all else f"The {len(shown)} rows of greatest `change`"
        yield Table(caption, header, rows, labels=2, note=_KEY)
    yield from (Picture(images["svg"], _CAPTIONS[name]) for name, images in figures.items())
    yield Paragraph(_CAVEAT)
    if len(shown) < len(table):
        rounded = table.round(dict.fromkeys(table, 3) | {"p": 6, "q": 6})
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
