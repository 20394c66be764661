"""What a user asks `contrast` to compare."""

from dataclasses import dataclass

from countbridge._errors import CountbridgeError, require_whole


@dataclass(frozen=True)
class ContrastSpec:
    """`by`, `control` and `unit` name columns."""

    by: str
    control: tuple[str, ...] = ()
    unit: str | None = None  # None: the document
    min_count: int = 10  # of the words that are compared when none is listed
    seed: int = 0

    def __post_init__(self) -> None:
        for name in (self.by, *self.control, "" if self.unit is None else self.unit):
            if not isinstance(name, str):
                raise CountbridgeError(f"a column is named by a string, not by {name!r:.60}")
        require_whole("min_count", self.min_count, 1)
        require_whole("seed", self.seed, 0)

    @property
    def columns(self) -> list[str]:
        """All that must be read, each once."""
        return list(dict.fromkeys([self.by, *self.control, *filter(None, [self.unit])]))
