"""How a corpus is read. The Snakefile and `--help` import this, so it needs no numpy."""

import dataclasses
from typing import Any, Literal, get_args

from countbridge._errors import CountbridgeError, require_encoding
from countbridge._options import option

TextFormat = Literal["auto", "text", "vertical", "conllu", "jsonl", "csv"]

_MAX_COLUMNS = 100_000


def _option(default: Any, description: str) -> Any:
    return dataclasses.field(default=default, metadata={"description": description})


@dataclasses.dataclass(frozen=True)
class TextSpec:
    """How files become lines of tokens.

    Each field is a key under `text` in the config, a flag, and a keyword in Python.
    """

    format: TextFormat = _option(  # noqa: RUF009
        "auto",
        "`text`, `vertical`, `conllu`, `jsonl` or `csv`. `auto` goes by a file's name and content. "
        "`jsonl` also reads a JSON array, and Parquet, Arrow, Excel and Stata need no format",
    )
    encoding: str | None = _option(
        None,
        "Needed only for text that is not Unicode, such as `cp1252` or `latin-1`. UTF-8, UTF-16 "
        "and UTF-32 are told apart for you",
    )
    tokenized: bool = _option(
        False,
        "For text that is tokenised already: split at ASCII white space, and keep capitals, "
        "punctuation and markup",
    )
    join_lines: bool | None = _option(
        None,
        "Always join lines into paragraphs, or never with `--no-join-lines`. By default, "
        "lines are joined within a table's cells and in hard-wrapped files",
    )
    field: str | None = _option(
        None,
        "The column of a table that holds the texts. Without it, the error lists the columns. "
        "`post.body` is the field `body` within the object `post`",
    )
    column: int | None = _option(
        None,
        "The column that holds the words, counted from 1: in vertical text, in CoNLL-U, or in a "
        "table that has no header",
    )
    social: bool = _option(False, "For posts: keep each `#hashtag`, `@mention` and emoji as a word")
    strip_markup: bool = _option(
        False, "Remove all that may be markup, also from text that is tokenised already"
    )
    skip_bad_bytes: bool = _option(
        False,
        "Read a byte that is not valid in the encoding, or a NUL, as a space. A warning counts "
        "them. By default such a byte is an error that gives its line",
    )

    def __post_init__(self) -> None:
        if self.format not in get_args(TextFormat):
            raise CountbridgeError(
                f"format must be one of {', '.join(get_args(TextFormat))}, not {self.format!r}"
            )
        if self.column is not None and self.column not in range(1, _MAX_COLUMNS + 1):
            raise CountbridgeError(
                f"column counts from 1 to {_MAX_COLUMNS:,}, so it cannot be {self.column!r}"
            )
        if not isinstance(self.field, str | None):
            raise CountbridgeError(
                f"field is a name, not {self.field!r}; for a number, give column"
            )
        require_encoding(self.encoding)


def flag_of(name: str) -> str:
    """The command line's flag for a field of TextSpec. `--format` is that of vector files."""
    return "--corpus-format" if name == "format" else f"--{name.replace('_', '-')}"


def text_option(name: str, value: object = None) -> str:
    """Format a field of TextSpec for a message, as its keyword, flag or config key."""
    return option(name, value, flag=flag_of(name), key=f"text.{name}")
