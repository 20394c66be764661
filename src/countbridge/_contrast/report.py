"""The page of a contrast. Users' words stand only in titles and cells, which are plain text."""

from collections.abc import Iterator, Mapping

import pandas as pd

from countbridge._contrast.study import Study
from countbridge._contrast.summary import findings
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


def contrast_page(
    study: Study,
    tables: Mapping[str, pd.DataFrame],
    shown: pd.DataFrame,
    figures: Mapping[str, Images],
    settings: Mapping[str, object],
) -> str:
    """`shown` holds the rows of the table of contrasts that the page dwells on."""
    blocks = list(_findings(tables["contrasts"], shown, figures))
    chapters = [_word_chapter(word, tables) for word in shown["word"].unique()]
    section = Section(printable(f"Meaning by {study.spec.title}"), blocks, chapters)
    rows = [
        [name, printable(", ".join(value) if isinstance(value, list) else str(value)) or "none"]
        for name, value in settings.items()
    ]
    making = Chapter("How this was made", [Table("Settings", ["Name", "Value"], rows, labels=2)])
    return render_page(printable(study.documents.title), [render_section(section)], making)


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
