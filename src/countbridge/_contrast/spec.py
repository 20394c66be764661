"""What a user asks `contrast` to compare."""

from dataclasses import dataclass

from countbridge._errors import CountbridgeError, require_int

MAX_LABELS = 100  # of `by`, and of each control
_WIDEST_WINDOW = 100

# What every run writes
FILES = [
    *("settings.json", "contrasts.tsv", "neighbours.tsv", "passages.tsv", "vectors.tsv"),
    *("report.html", "intervals.png", "intervals.svg", "intervals.pdf"),
]


@dataclass(frozen=True)
class Axis:
    """A scale from one set of words to another."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]

    def __post_init__(self) -> None:
        for side in self.positive, self.negative:
            if not side or not all(isinstance(word, str) and word.strip() for word in side):
                raise CountbridgeError("each side of an axis needs words, as in good,fine:bad,poor")

    @classmethod
    def parse(cls, text: str) -> "Axis":
        """From a text such as `good,fine:bad,poor`."""
        if text.count(":") != 1:
            raise CountbridgeError(
                f"the axis {text!r:.60} needs two sides with one colon between them, and no spaces "
                "unless it is in quotes, as in good,fine:bad,poor"
            )
        sides = (map(str.strip, side.split(",")) for side in text.split(":"))
        return cls(*(tuple(filter(None, side)) for side in sides))

    @property
    def name(self) -> str:
        """As it is typed."""
        return f"{','.join(self.positive)}:{','.join(self.negative)}"


@dataclass(frozen=True)
class ContrastSpec:
    """`by`, `control`, `unit`, `within`, `as_groups` and `as_number` name columns."""

    by: tuple[str, ...]
    control: tuple[str, ...] = ()
    unit: str | None = None  # None: the document, or a stretch of lines
    as_groups: tuple[str, ...] = ()
    as_number: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None  # None: NA and its usual spellings
    min_count: int = 10  # of the words that are compared when none is listed
    seed: int = 0
    reference: str | None = None  # None: the first group that has enough units
    all_pairs: bool = False
    within: str | None = None
    window: int = 10  # words on each side, within the line
    periods: int | tuple[str, ...] | None = None  # their number, or the values at which they start
    near: tuple[str, ...] = ()
    axes: tuple[Axis, ...] = ()
    exclude: tuple[str, ...] = ()  # phrases, within which no use counts

    def __post_init__(self) -> None:
        optional = (name for name in (self.unit, self.within) if name is not None)
        for name in (*self.by, *self.control, *optional):
            if not isinstance(name, str):
                raise CountbridgeError(f"a column is named by a string, not by {name!r:.60}")
        if not self.by:
            raise CountbridgeError("by is empty; name the column that holds the groups")
        for name in (*self.as_groups, *self.as_number):
            if name not in (*self.by, *self.control, self.within):
                raise CountbridgeError(
                    f"--as-groups or --as-number names {name!r:.60}, which is not among the "
                    "columns of --by and --control"
                )
        for name in self.as_number:
            if name in self.as_groups:
                raise CountbridgeError(f"{name!r:.60} cannot be both groups and a number")
            if name in self.by and len(self.by) > 1:
                raise CountbridgeError(
                    f"several columns of --by are combined into groups, so {name!r:.60} cannot be "
                    "a number; give it alone, and the others as controls"
                )
        require_int("min_count", self.min_count, 1)
        require_int("seed", self.seed, 0)
        require_int("window", self.window, 1)
        if self.window > _WIDEST_WINDOW:
            raise CountbridgeError(f"window is {self.window:,}, and the limit is {_WIDEST_WINDOW}")
        if isinstance(self.periods, int) and not 2 <= self.periods <= MAX_LABELS:
            raise CountbridgeError(
                f"periods is {self.periods}; give a number from 2 to {MAX_LABELS}, or a list of "
                "the values at which periods start"
            )
        if self.all_pairs and self.reference is not None:
            raise CountbridgeError("all pairs have no one reference; give only one of the two")
        if self.within in self.by:
            raise CountbridgeError(f"{self.within!r:.60} cannot be both --by and --within")

    @property
    def columns(self) -> list[str]:
        """All that must be read, each once."""
        return list(
            dict.fromkeys([*self.by, *self.control, *filter(None, [self.unit, self.within])])
        )

    @property
    def title(self) -> str:
        """What the documents are compared by, in words."""
        return " and ".join(self.by)
