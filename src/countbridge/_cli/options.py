"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import get_args

from countbridge._errors import CountbridgeError
from countbridge._text.files import corpus_files
from countbridge._text.spec import TextFormat, TextSpec


def positive_int(text: str) -> int:
    """An argparse type: a whole number from 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def natural_int(text: str) -> int:
    """An argparse type: a whole number from 0."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 0")
    return int(text)


def add_threads(parser: argparse.ArgumentParser) -> None:
    """Sets `threads`, which is None for all cores."""
    parser.add_argument("--threads", type=positive_int, metavar="N", help="default: all cores")


def add_corpus(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Sets `corpus`, and what `text_spec` reads."""
    group = parser.add_argument_group("corpus")
    group.add_argument(
        "--corpus",
        nargs="+",
        action="extend",
        required=required,
        metavar="FILE",
        help="text files, folders or globs; plain, .gz, .bz2, .xz or .zip",
    )
    group.add_argument(
        "--corpus-format",
        choices=get_args(TextFormat),
        default="auto",
        help="vertical is ukWaC's token a line (default: told from the file)",
    )
    group.add_argument(
        "--encoding", metavar="NAME", help="default: UTF-8, or the byte-order mark's"
    )
    group.add_argument(
        "--tokenized", action="store_true", help="split at white space and change nothing"
    )
    group.add_argument(
        "--join-lines", action="store_true", help="join hard-wrapped lines into paragraphs"
    )
    group.add_argument("--field", metavar="NAME", help="the text field of JSON Lines or CSV")
    group.add_argument(
        "--column",
        type=positive_int,
        default=1,
        metavar="N",
        help="the token column of vertical text (default: 1)",
    )


def text_spec(arguments: argparse.Namespace) -> TextSpec:
    """How the corpus is to be read, from the flags of `add_corpus`."""
    return TextSpec(
        format=arguments.corpus_format,
        encoding=arguments.encoding,
        tokenized=arguments.tokenized,
        join_lines=arguments.join_lines,
        field=arguments.field,
        column=arguments.column,
    )


def protect_inputs(arguments: argparse.Namespace, *others: Path | str | None) -> None:
    """Refuse an --out that is one of the corpus's files, or of `others`."""
    out = Path(arguments.out)
    if out.is_file() and any(
        out.samefile(path) for path in (*corpus_files(arguments.corpus), *others) if path
    ):
        raise CountbridgeError(f"{out}: is also an input, and would be lost; give --out a new name")


def add_skip_bad_rows(parser: argparse.ArgumentParser) -> None:
    """Sets `skip_bad_rows`, for `read_vectors`."""
    parser.add_argument(
        "--skip-bad-rows",
        action="store_true",
        help="leave out vectors with nan, inf or a word that is not UTF-8",
    )


def add_output_format(parser: argparse.ArgumentParser) -> None:
    """Sets `format`, for `write_vectors`."""
    parser.add_argument(
        "--format",
        choices=("text", "binary", "glove"),
        help="word2vec text or binary, or text with no header (default: binary if the name ends "
        "in .bin, else text; a further .gz, .bz2, .xz or .zip compresses)",
    )
