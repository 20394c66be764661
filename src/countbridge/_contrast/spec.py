"""What a user asks `contrast` to compare."""

from dataclasses import dataclass

from countbridge._errors import CountbridgeError, require_whole


@dataclass(frozen=True)
class ContrastSpec:
    """`by`, `control`, `unit`, `as_groups` and `as_number` name columns."""

    by: tuple[str, ...]
    control: tuple[str, ...] = ()
    unit: str | None = None  # None: the document, or a stretch of lines
    as_groups: tuple[str, ...] = ()
    as_number: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None  # None: NA and its usual spellings
    min_count: int = 10  # of the words that are compared when none is listed
    seed: int = 0

    def __post_init__(self) -> None:
        for name in (*self.by, *self.control, "" if self.unit is None else self.unit):
            if not isinstance(name, str):
                raise CountbridgeError(f"a column is named by a string, not by {name!r:.60}")
        if not self.by:
            raise CountbridgeError("by is empty; name the column that holds the groups")
        for name in (*self.as_groups, *self.as_number):
            if name not in (*self.by, *self.control):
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
        require_whole("min_count", self.min_count, 1)
        require_whole("seed", self.seed, 0)

    @property
    def columns(self) -> list[str]:
        """All that must be read, each once."""
        return list(dict.fromkeys([*self.by, *self.control, *filter(None, [self.unit])]))

    @property
    def title(self) -> str:
        """What the documents are compared by, in words."""
        return " and ".join(self.by)
