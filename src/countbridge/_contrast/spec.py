"""The options of `contrast`, and their validation."""

from dataclasses import dataclass

from countbridge._errors import CountbridgeError, require_int
from countbridge._options import option

MAX_LABELS = 100  # maximum number of distinct labels in `by`, and in each control
_MAX_WINDOW = 100

# The files that every run writes.
OUTPUT_FILES = [
    *("settings.json", "contrasts.tsv", "neighbours.tsv", "passages.tsv", "vectors.tsv"),
    *("report.html", "intervals.png", "intervals.svg", "intervals.pdf"),
]


@dataclass(frozen=True)
class Axis:
    """A semantic axis, defined by the words at its positive and negative poles."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]

    def __post_init__(self) -> None:
        for pole in self.positive, self.negative:
            if not pole or not all(isinstance(word, str) and word.strip() for word in pole):
                raise CountbridgeError(
                    "each pole of an axis needs a word, as in good,fine:bad,poor"
                )

    @classmethod
    def parse(cls, text: str) -> "Axis":
        """Parse a string such as `good,fine:bad,poor`."""
        if text.count(":") != 1:
            raise CountbridgeError(
                f"the axis {text!r:.60} needs two poles separated by one colon, as in "
                "good,fine:bad,poor; quote it if it contains spaces"
            )
        poles = (map(str.strip, pole.split(",")) for pole in text.split(":"))
        return cls(*(tuple(filter(None, pole)) for pole in poles))

    @property
    def name(self) -> str:
        """The axis in the form that `parse` accepts."""
        return f"{','.join(self.positive)}:{','.join(self.negative)}"


@dataclass(frozen=True)
class ContrastSpec:
    """The validated options of one call to `contrast`.

    `by`, `control`, `unit`, `within`, `as_groups` and `as_number` hold column names. A unit is an
    independent source of text, such as a speaker.
    """

    by: tuple[str, ...]
    control: tuple[str, ...] = ()
    # If None, the column is inferred. If no column fits, a unit is a document or a block of lines.
    unit: str | None = None
    as_groups: tuple[str, ...] = ()
    as_number: tuple[str, ...] = ()
    # The strings to treat as missing values. Defaults to "NA" and its usual spellings.
    missing: tuple[str, ...] | None = None
    min_count: int = 10  # minimum frequency of a tested word, if the user lists no words
    seed: int = 0
    # The group that the others are compared with. Defaults to the first group with enough units.
    reference: str | None = None
    all_pairs: bool = False
    within: str | None = None
    window: int = 10  # context words on each side, within the line
    periods: int | tuple[str, ...] | None = None  # a number of periods, or their start values
    near: tuple[str, ...] = ()  # each tested word's cosine with these words is reported
    axes: tuple[Axis, ...] = ()
    exclude: tuple[str, ...] = ()  # occurrences inside these phrases are ignored

    def __post_init__(self) -> None:
        optional_columns = (name for name in (self.unit, self.within) if name is not None)
        for name in (*self.by, *self.control, *optional_columns):
            if not isinstance(name, str):
                raise CountbridgeError(f"a column name must be a string, not {name!r:.60}")
        if not self.by:
            raise CountbridgeError(
                f"{option('by')} is empty; name the column that holds the groups"
            )
        for name in (*self.as_groups, *self.as_number):
            if name not in (*self.by, *self.control, self.within):
                keyword = "as_groups" if name in self.as_groups else "as_number"
                raise CountbridgeError(
                    f"{option(keyword)} includes {name!r:.60}, which is not among the columns "
                    f"given to {option('by')}, {option('control')} or {option('within')}"
                )
        for name in self.as_number:
            if name in self.as_groups:
                raise CountbridgeError(
                    f"{name!r:.60} cannot be in both {option('as_groups')} and "
                    f"{option('as_number')}; remove it from one"
                )
            if name in self.by and len(self.by) > 1:
                raise CountbridgeError(
                    f"{name!r:.60} cannot be numeric when there are several {option('by')} "
                    "columns, because each combination of their values is a group; make it the "
                    f"only {option('by')} column, and move the others to {option('control')}"
                )
        require_int("min_count", self.min_count, 1)
        require_int("seed", self.seed, 0)
        require_int("window", self.window, 1)
        if self.window > _MAX_WINDOW:
            raise CountbridgeError(
                f"{option('window')} is {self.window:,}, but the limit is {_MAX_WINDOW}"
            )
        if isinstance(self.periods, int) and not 2 <= self.periods <= MAX_LABELS:
            raise CountbridgeError(
                f"{option('periods')} is {self.periods}; pass a number from 2 to {MAX_LABELS}, or "
                "a list of the values at which periods start"
            )
        if self.all_pairs and self.reference is not None:
            raise CountbridgeError(
                f"{option('all_pairs')} cannot be combined with {option('reference')}; remove one"
            )
        if self.within in self.by:
            raise CountbridgeError(
                f"{self.within!r:.60} cannot be both {option('by')} and {option('within')}"
            )

    @property
    def columns(self) -> list[str]:
        """The names of all columns that must be read, without repeats."""
        return list(
            dict.fromkeys([*self.by, *self.control, *filter(None, [self.unit, self.within])])
        )

    @property
    def predictor_name(self) -> str:
        """The `by` columns as a phrase, such as `party and gender`."""
        return " and ".join(self.by)
