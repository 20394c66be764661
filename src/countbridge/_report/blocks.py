"""What a study's section of the report is made of. Every string is plain text, never markup."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Paragraph:
    """Text between backticks is set as code."""

    text: str


@dataclass(frozen=True)
class Answer:
    """Opens a chapter whose title is a question."""

    text: str


@dataclass(frozen=True)
class Notice:
    """Says that something does not apply, or needs the reader's care."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A list of short paragraphs."""

    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Cells are formatted already. The same table goes to the page and to LaTeX."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # this many leading columns are text, and the rest are numbers
    spans: Sequence[tuple[str, int]] = ()  # a row above the header: (title, columns), all columns
    bold: Collection[tuple[int, int]] = ()  # (row, column)
    published: Collection[int] = ()  # columns that hold a paper's values, which are set apart
    note: str = ""
    folded: bool = False  # shown when the reader asks
    number: int | None = None  # in the paper. The page shows it, and LaTeX counts for itself


@dataclass(frozen=True)
class Picture:
    """A figure with its caption."""

    svg: bytes
    caption: str


@dataclass(frozen=True)
class Links:
    """A list of other pages."""

    paths: Mapping[str, str]  # relative to this page, by the text that is shown


@dataclass(frozen=True)
class Fold:
    """Details, which are shown when the reader asks."""

    title: str
    blocks: Sequence["Block"]


def folded(title: str, tables: Iterable[Table]) -> list[Fold]:
    """One fold for all these tables, or none if there are none."""
    shown = [replace(table, folded=False) for table in tables]
    return [Fold(title, shown)] if shown else []


@dataclass(frozen=True)
class Finding:
    """A claim with its verdict."""

    claim: str
    published: str
    measured: str
    verdict: str  # holds, fails, unclear or not applicable
    rule: str = ""
    support: str = ""  # a few words after the claim


@dataclass(frozen=True)
class Findings:
    """A list of claims, each of which unfolds."""

    items: Sequence[Finding]


@dataclass(frozen=True)
class Summary:
    """A study's first screen: what was run, a few findings in plain sentences, and one figure."""

    opening: str
    findings: Sequence[str]
    picture: Picture
    verdicts: Findings | None = None


@dataclass(frozen=True)
class SortableTable:
    """Many rows of raw values, which the reader sorts and searches by the first column."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]
    note: str = ""


Block = (
    Paragraph
    | Answer
    | Notice
    | Bullets
    | Table
    | Picture
    | Summary
    | Links
    | Fold
    | Findings
    | SortableTable
)


@dataclass(frozen=True)
class Chapter:
    """Blocks under a heading, which the page's contents list."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Section:
    """One study: its findings, and then its chapters."""

    title: str
    findings: Sequence[Block]
    chapters: Sequence[Chapter]
