"""The building blocks of a report. Every string is plain text, never markup."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Paragraph:
    """A paragraph. Text between backticks is rendered as code."""

    text: str


@dataclass(frozen=True)
class KeyResult:
    """A highlighted paragraph that answers the question in a chapter's title."""

    text: str


@dataclass(frozen=True)
class Notice:
    """A highlighted warning, or a note that something does not apply."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A bulleted list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """A table of preformatted cells, which can be rendered as HTML or LaTeX."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_text_columns: int = 1  # number of leading text columns; the rest are numeric
    # Column groups, shown as an extra row above the header. Each is a (title, n_columns) tuple.
    # Together they must cover every column, so use an empty title for columns in no group.
    spans: Sequence[tuple[str, int]] = ()
    bold: Collection[tuple[int, int]] = ()  # (row, column) of each bold cell
    published: Collection[int] = ()  # columns that quote a paper's values, shown in italics
    note: str = ""
    collapsed: bool = False  # whether to hide the table until the reader clicks the caption
    # The number of the matching table in the replicated paper. Only the HTML caption shows it,
    # because LaTeX assigns its own table numbers.
    number: int | None = None


@dataclass(frozen=True)
class Picture:
    """An SVG figure with a caption."""

    svg: bytes
    caption: str


@dataclass(frozen=True)
class Links:
    """A list of links to other pages."""

    paths: Mapping[str, str]  # link text -> path relative to this page


@dataclass(frozen=True)
class Collapsible:
    """A collapsible group of blocks, rendered as an HTML `<details>` element."""

    title: str
    blocks: Sequence["Block"]


def collapse_tables(title: str, tables: Iterable[Table]) -> list[Collapsible]:
    """Wrap the tables in one collapsible block, or return an empty list if there are none."""
    expanded = [replace(table, collapsed=False) for table in tables]
    return [Collapsible(title, expanded)] if expanded else []


@dataclass(frozen=True)
class Finding:
    """A claim that a study tests, with the paper's result, this run's result and the verdict."""

    claim: str
    published: str
    measured: str
    verdict: str  # holds, fails, unclear or not applicable
    rule: str = ""  # the decision rule, in words: which results make the claim hold or fail
    qualifier: str = ""  # a short note beside the claim, such as "Holds on 3 of 5 seeds."


@dataclass(frozen=True)
class Findings:
    """A list of tested claims with their verdicts. Clicking a claim shows its evidence."""

    items: Sequence[Finding]


@dataclass(frozen=True)
class Summary:
    """The start of a study's report: an introduction, the main results and one figure."""

    opening: str
    findings: Sequence[str]  # the main results in plain sentences, shown as a bulleted list
    picture: Picture
    verdicts: Findings | None = None  # the tested claims, shown below the main results


@dataclass(frozen=True)
class SortableTable:
    """A paginated table of raw values, sortable by any column and searchable by the first."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]
    note: str = ""


Block = (
    Paragraph
    | KeyResult
    | Notice
    | Bullets
    | Table
    | Picture
    | Summary
    | Links
    | Collapsible
    | Findings
    | SortableTable
)


@dataclass(frozen=True)
class Chapter:
    """A titled group of blocks, listed in the table of contents."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Section:
    """The report of one study: its summary blocks, followed by its chapters."""

    title: str
    summary_blocks: Sequence[Block]  # such as a `Summary` and any `Notice`
    chapters: Sequence[Chapter]
