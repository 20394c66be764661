"""How a corpus is read. The Snakefile and `--help` import this, so it needs no numpy."""

from dataclasses import dataclass
from typing import Literal, get_args

from countbridge._errors import CountbridgeError, require_encoding

TextFormat = Literal["auto", "text", "vertical", "conllu", "jsonl", "csv"]

_MOST_COLUMNS = 100_000


@dataclass(frozen=True)
class TextSpec:
    """How files become lines of tokens."""

    format: TextFormat = "auto"
    encoding: str | None = None  # None: UTF-8, or what a byte-order mark says
    tokenized: bool = False  # split at white space and change nothing
    join_lines: bool | None = None  # only a blank line ends a paragraph; None: if it is wrapped
    field: str | None = None  # the text field of JSON Lines or CSV
    column: int | None = None  # from 1: of vertical text, or of a table that has no header
    social: bool = False  # keep hashtags, mentions and emoji
    strip_markup: bool = False  # without this, only what is plainly markup is removed
    skip_bad_bytes: bool = False

    def __post_init__(self) -> None:
        if self.format not in get_args(TextFormat):
            raise CountbridgeError(
                f"format must be one of {', '.join(get_args(TextFormat))}, not {self.format!r}"
            )
        if self.column is not None and self.column not in range(1, _MOST_COLUMNS + 1):
            raise CountbridgeError(
                f"column counts from 1 to {_MOST_COLUMNS:,}, so it cannot be {self.column!r}"
            )
        if not isinstance(self.field, str | None):
            raise CountbridgeError(
                f"field is a name, not {self.field!r}; for a number, give column"
            )
        require_encoding(self.encoding)


def option(name: str) -> str:
    """How a message names a field of TextSpec, whichever way it was given."""
    flag, key = name.replace("_", "-"), name.replace(" ", ": ")
    return f"--{'corpus-' * name.startswith('format')}{flag} (`{key}` in Python and in the config)"
