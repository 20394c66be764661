"""A contrast's page: its findings first, and its method last. Users' words stay plain text."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from countbridge._contrast import findings
from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.details import PASSAGES
from countbridge._contrast.figures import MAX_PANELS
from countbridge._errors import printable
from countbridge._report.blocks import (
    Answer,
    Block,
    Bullets,
    Chapter,
    Fold,
    Notice,
    Paragraph,
    Picture,
    Section,
    SortableTable,
    Summary,
    Table,
)
from countbridge._report.numbers import fixed, interval, p_value, whole
from countbridge._report.page import render_page, render_section
from countbridge._report.style import Images

_Tables = Mapping[str, pd.DataFrame]

_MAX_ROWS = 500
_KEY = (
    "`distance` is the squared distance between the groups' mean vectors, less what sampling noise "
    "adds. Without a difference it is near 0, on either side. `ordinary` is the distance of an "
    "ordinary word. `excess_q` tests whether a word stands out, and `q` whether it differs at all. "
    "`change` ranks words against each other, and is no test. Units are the independent sources of "
    "text, such as documents or speakers."
)
_CAVEAT = (
    "A word's vector comes from the words around it. So a difference may be one of sense, but also "
    "one of topic or of style. Read the passages before you name it."
)
_INTERVALS = "Lines through the marks are 95% intervals."
_BAND = (
    f"{_INTERVALS} A band shows where 95% of ordinary words would lie, had they started where this "
    "word does in the reference group. A ring marks a difference that stands out from theirs."
)
_CAPTIONS = {
    "axes": f"Where each word lies between the two ends of an axis. {_BAND}",
    "similarity": f"How near each word lies to each concept. Higher is nearer. {_BAND}",
    "intervals": f"How far each word's meanings lie apart, beside an ordinary word's. {_INTERVALS}",
    "timeline": f"How far each word has moved, for up to {MAX_PANELS} words. {_INTERVALS} A band "
    "shows how far 95% of ordinary words have. A thick line marks a step from one period to the "
    "next that stands out.",
}
_STEPS = (
    "A trend misses a word that changes once, or that changes and returns. So each period is also "
    "compared with the one before it. `timeline.tsv` has these steps."
)
_NEARNESS = (
    "A cosine is 1 for the same direction and 0 for an unrelated one. Sampling noise is taken out, "
    "so a small group's is not lower merely because it is small. The vector of a rare concept is "
    "unsure, and no interval allows for that, so look at how often each occurs."
)
_AXES = (
    "An axis runs from one set of words to another. A score is the mean cosine of a word's uses "
    "with it, so a higher one is nearer to the first set. Its zero is no neutral point: compare "
    "groups, and not signs. Style moves ordinary words along an axis too, so a difference stands "
    "out only if it goes beyond theirs."
)


def contrast_page(
    corpus: EmbeddedCorpus,
    tables: _Tables,
    shown: pd.DataFrame,
    figures: Mapping[str, Images],
    settings: Mapping[str, Any],
) -> str:
    """`shown` holds the rows of the table of contrasts that the page dwells on."""
    table = tables["contrasts"]
    pictures = {
        name: Picture(figures[name]["svg"], caption)
        for name, caption in _CAPTIONS.items()
        if name in figures
    }
    summary = Summary(
        findings.what_was_compared(corpus, table),
        findings.main_findings(corpus, tables),
        pictures.pop(findings.lead_figure(tables)),
    )

    def drawn(*names: str) -> list[Block]:
        return [pictures[name] for name in names if name in pictures]

    chapters = {"Which words differ?": list(_contrasts(table, shown, drawn("intervals")))}
    if "steps" in tables:
        chapters["When does a word change?"] = [
            Answer(findings.breaks(tables["steps"])),
            Paragraph(_STEPS),
            *drawn("timeline"),
            *_steps(findings.clear_steps(tables["steps"])),
        ]
    if "similarity" in tables:
        chapters["Which concepts is a word near to?"] = [
            Answer(findings.nearness(tables["similarity"])),
            Paragraph(_NEARNESS),
            *drawn("similarity"),
            _directions("All cosines", tables["similarity"], "concept", "cosine"),
        ]
    if "axes" in tables:
        chapters["Where does a word lie on an axis?"] = [
            Answer(findings.leaning(tables["axes"])),
            Paragraph(_AXES),
            *drawn("axes"),
            _directions("All scores", tables["axes"], "axis", "score"),
        ]
    described = findings.described_first(tables, shown)
    words = [_neighbours_and_passages(word, tables) for word in described]
    chapters["What is said around each word?"] = [Paragraph(_CAVEAT), *words]
    section = Section(
        printable(f"Meaning by {corpus.spec.title}"),
        [summary],
        [Chapter(title, blocks) for title, blocks in chapters.items()],
    )
    title = printable(corpus.documents.title)
    return render_page(title, [render_section(section)], _method(corpus, settings))


def _contrasts(table: pd.DataFrame, shown: pd.DataFrame, pictures: list[Block]) -> Iterator[Block]:
    yield Answer(findings.standing_out(table))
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
    caption = "The comparisons" if is_all else f"The {len(shown)} rows that rank highest by change"
    yield Table(caption, [*header, "occurrences", "units"], rows, labels=2, note=_KEY)
    if len(noted := shown[shown["note"] != ""]):
        cells = noted[["word", "term", "note"]].map(printable).to_numpy().tolist()
        yield Table("Notes", ["word", "term", "note"], cells, labels=3)
    yield from pictures
    if len(shown) < len(table):
        rounded = table.round(
            dict.fromkeys(table, 3) | dict.fromkeys(("p", "q", "excess_p", "excess_q"), 6)
        )
        cells = rounded.astype(object).where(table.notna(), None).to_numpy().tolist()
        yield Fold("All rows", [SortableTable("Click a heading to sort.", list(table), cells)])


def _steps(clear: pd.DataFrame) -> Iterator[Table]:
    rows = [
        [
            *map(printable, (row.word, row.previous, row.group)),
            *(fixed(row.step), fixed(row.step_ordinary), p_value(row.step_excess_q)),
        ]
        for row in clear.head(_MAX_ROWS).itertuples()
    ]
    if rows:
        header = ["word", "from", "to", "step", "ordinary", "excess_q"]
        note = f"These are the first {_MAX_ROWS}." if len(clear) > _MAX_ROWS else ""
        yield Table("The steps that stand out", header, rows, labels=3, note=note, folded=True)


def _directions(caption: str, table: pd.DataFrame, kind: str, value: str) -> Table:
    counts = list(table.filter(["units", "concept_occurrences"]))
    rows = [
        [
            *map(printable, (row["word"], row[kind], row["group"], row["note"])),
            interval(row[value], row["low"], row["high"]),
            interval(row["difference"], row["difference_low"], row["difference_high"]),
            *(fixed(row["ordinary"]), p_value(row["excess_q"]), p_value(row["q"])),
            *(whole(row[count]) for count in counts),
        ]
        for row in table.head(_MAX_ROWS).to_dict("records")
    ]
    header = ["word", kind, "group", "note", f"{value} [95%]", "difference [95%]"]
    header += ["ordinary", "excess_q", "q"]
    note = (
        "A difference is from the reference group, whose own is 0. `ordinary` is an ordinary "
        "word's. `excess_q` tests whether the difference stands out from that, and `q` whether "
        "there is one at all."
    )
    if len(table) > _MAX_ROWS:
        note += f" These are the first {_MAX_ROWS} of {len(table):,} rows."
    header += [count.replace("_", " ") for count in counts]
    return Table(caption, header, rows, labels=4, note=note, folded=True)


def _neighbours_and_passages(word: str, tables: _Tables) -> Fold:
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
    covariates = list(quoted.columns[len(PASSAGES) :])
    passages = [
        [
            printable(row["group"]),
            f"… {printable(row['passage'])} …",
            printable(", ".join(f"{name}: {row[name]}" for name in covariates)),
            printable(f"{row['file']}:{row['line']}"),
        ]
        for row in quoted.to_dict("records")
    ]
    name = printable(word)
    blocks = [
        Table(
            f"Neighbours of {name}",
            ["Group", "Nearest", "Nearer than in other groups"],
            neighbours,
            3,
        ),
        Table(
            f"Typical passages with {name}",
            ["Group", "Passage", "Covariates", "File and line"],
            passages,
            4,
        ),
    ]
    return Fold(name, blocks)


def _method(corpus: EmbeddedCorpus, settings: Mapping[str, Any]) -> Chapter:
    rows = [
        [name, printable(", ".join(value) if isinstance(value, list) else str(value)) or "none"]
        for name, value in settings.items()
    ]
    paragraph, works = findings.method(corpus, settings)
    listed = Table("Settings", ["Name", "Value"], rows, labels=2, folded=True)
    return Chapter("Method, and works to cite", [listed, Paragraph(paragraph), Bullets(works)])
