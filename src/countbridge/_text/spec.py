"""How a corpus is read. The Snakefile and `--help` import this, so it needs no numpy."""

from dataclasses import dataclass
from typing import Literal, get_args

from countbridge._errors import CountbridgeError

TextFormat = Literal["auto", "text", "vertical", "jsonl", "csv"]


@dataclass(frozen=True)
class TextSpec:
    """How files become lines of tokens."""

    format: TextFormat = "auto"
    encoding: str | None = None  # None: UTF-8, or what a byte-order mark says
    tokenized: bool = False  # split at white space and change nothing
    join_lines: bool = False  # only a blank line ends a paragraph
    field: str | None = None  # the text field of JSON Lines or CSV
    column: int = 1  # the token column of vertical text, from 1

    def __post_init__(self) -> None:
        if self.format not in get_args(TextFormat):
            raise CountbridgeError(
                f"format must be one of {', '.join(get_args(TextFormat))}, not {self.format!r}"
            )
        if self.column < 1:
            raise CountbridgeError(f"column counts from 1, so it cannot be {self.column}")
        try:
            "a".encode(self.encoding or "utf-8")  # refuses codecs that are not for text, as zlib
        except (LookupError, ValueError):
            raise CountbridgeError(
                f"{self.encoding!r} is not a known encoding; try utf-8, cp1252, latin-1 or utf-16"
            ) from None
