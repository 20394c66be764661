"""Options for reading a corpus.

The Snakefile and `--help` import this module, so it must not import numpy.
"""

import dataclasses
from typing import Any, Literal, get_args

from countbridge._errors import CountbridgeError, require_encoding
from countbridge._options import option

TextFormat = Literal["auto", "text", "vertical", "conllu", "jsonl", "csv"]

_MAX_COLUMNS = 100_000


def _field(default: Any, description: str) -> Any:
    return dataclasses.field(default=default, metadata={"description": description})


@dataclasses.dataclass(frozen=True)
class TextSpec:
    """Options for reading and tokenising a corpus.

    Each option is a config key under `text`, a command-line flag and a Python keyword.
    """

    format: TextFormat = _field(  # noqa: RUF009
        "auto",
        "`text`, `vertical`, `conllu`, `jsonl` or `csv`. `auto` detects it from the file's name "
        "and content. `jsonl` also reads a JSON array. Parquet, Arrow, Excel and Stata files are "
        "always detected",
    )
    encoding: str | None = _field(
        None,
        "The encoding of non-Unicode text, such as `cp1252` or `latin-1`. UTF-8, UTF-16 and UTF-32 "
        "are detected automatically",
    )
    tokenized: bool = _field(
        False,
        "Treat the text as already tokenised: split on ASCII whitespace, and keep case, "
        "punctuation and markup",
    )
    join_lines: bool | None = _field(
        None,
        "Join lines into paragraphs. By default, lines are joined in table cells and in "
        "hard-wrapped files. With `--no-join-lines`, they are never joined",
    )
    field: str | None = _field(
        None,
        "The name of the table column that contains the texts. Omit it to get an error message "
        "that lists the columns. `post.body` selects the field `body` of the nested object `post`",
    )
    column: int | None = _field(
        None,
        "The number (from 1) of the column that contains the words, in vertical text, CoNLL-U or "
        "a table without a header",
    )
    social: bool = _field(
        False, "For social media text: keep each `#hashtag`, `@mention` and emoji as a token"
    )
    strip_markup: bool = _field(
        False, "Remove anything that looks like markup, even from already tokenised text"
    )
    skip_bad_bytes: bool = _field(
        False,
        "Replace each NUL or undecodable byte with a space, and report in a warning how many were "
        "replaced. By default, such a byte causes an error that gives its line number",
    )

    def __post_init__(self) -> None:
        if self.format not in get_args(TextFormat):
            raise CountbridgeError(
                f"{text_option('format')} must be one of {', '.join(get_args(TextFormat))}, "
                f"not {self.format!r}"
            )
        if self.column is not None and self.column not in range(1, _MAX_COLUMNS + 1):
            raise CountbridgeError(
                f"{text_option('column')} must be between 1 and {_MAX_COLUMNS:,}, "
                f"not {self.column!r}"
            )
        if not isinstance(self.field, str | None):
            raise CountbridgeError(
                f"{text_option('field')} must be a column name, not {self.field!r}; "
                f"to select a column by number, use {text_option('column')}"
            )
        require_encoding(self.encoding)


def text_flag(name: str) -> str:
    """Return the command-line flag for a TextSpec option.

    The flag for `format` is `--corpus-format`, because `--format` sets the format of vector files.
    """
    return "--corpus-format" if name == "format" else f"--{name.replace('_', '-')}"


def text_option(name: str, value: object = None) -> str:
    """Name a TextSpec option as the user would write it: as a keyword, a flag or a config key."""
    return option(name, value, flag=text_flag(name), key=f"text.{name}")
