"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from countbridge._io.paths import protect_inputs, user_path
from countbridge._text.files import corpus_files
from countbridge._text.spec import TextFormat, TextSpec

if TYPE_CHECKING:
    from countbridge._spaces.space import Space


_TEXT_SWITCHES = {
    "--tokenized": "split at white space and change nothing",
    "--social": "keep hashtags, mentions and emoji as words",
    "--strip-markup": "take all that looks like a tag for one, even under --tokenized",
    "--skip-bad-bytes": "read a byte that is not valid text as a space",
}


def positive_int(text: str) -> int:
    """An argparse type: a whole number from 1."""
    if not text.isdecimal() or not 1 <= int(text) <= 10**18:
        raise argparse.ArgumentTypeError(f"{text!r:.40} is not a whole number from 1 to 10^18")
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
        help="text files, folders or globs; plain, .gz, .bz2, .xz, .zst or .zip",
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
    group.add_argument("--field", metavar="NAME", help="the text field of JSON Lines or CSV")
    group.add_argument(
        "--column",
        type=positive_int,
        metavar="N",
        help="the column of vertical text, of CoNLL-U, or of a table with no header; from 1",
    )
    group.add_argument(
        "--join-lines",
        action=argparse.BooleanOptionalAction,
        help="join lines into paragraphs, or never (default: where they are hard-wrapped)",
    )
    for flag, meaning in _TEXT_SWITCHES.items():
        group.add_argument(flag, action="store_true", help=meaning)


def text_spec(arguments: argparse.Namespace) -> TextSpec:
    """How the corpus is to be read, from the flags of `add_corpus`."""
    return TextSpec(
        format=arguments.corpus_format,
        encoding=arguments.encoding,
        tokenized=arguments.tokenized,
        join_lines=arguments.join_lines,
        field=arguments.field,
        column=arguments.column,
        social=arguments.social,
        strip_markup=arguments.strip_markup,
        skip_bad_bytes=arguments.skip_bad_bytes,
    )


def add_output_format(parser: argparse.ArgumentParser) -> None:
    """Sets `format`, for `write_vectors`."""
    parser.add_argument(
        "--format",
        choices=("text", "binary", "glove", "csv"),
        help="word2vec text or binary, text with no header, or CSV (default: by the name's .bin or "
        ".csv, else text; a further .gz, .bz2, .xz, .zst or .zip compresses)",
    )


def add_vector_options(parser: argparse.ArgumentParser) -> None:
    """Sets what `read_given_vectors` reads."""
    add = parser.add_argument_group("reading vectors").add_argument
    add(
        "--skip-bad-rows",
        action="store_true",
        help="leave out vectors with nan, inf or a word that cannot be decoded",
    )
    add("--vectors-encoding", metavar="NAME", help="of their words, such as latin-1")
    add("--vectors-words", metavar="FILE", help="the words, one a line, for a file of bare numbers")


def read_given_vectors(path: str, arguments: argparse.Namespace) -> "Space":
    """Read a vector file, under the flags of `add_vector_options`."""
    from countbridge._spaces.vector_files import read_vectors

    return read_vectors(
        path,
        skip_bad_rows=arguments.skip_bad_rows,
        encoding=arguments.vectors_encoding,
        words=arguments.vectors_words,
    )


def given_corpus(
    arguments: argparse.Namespace, outputs: list[Any], *inputs: str | None
) -> list[Path]:
    """The corpus's files, once it is sure that no output would replace them or another input.

    A folder of the corpus may hold the other inputs, and the vectors that an earlier run wrote.
    """
    from countbridge._spaces.sniffing import is_vector_file

    others = [user_path(path) for path in (*inputs, vars(arguments).get("vectors_words")) if path]
    written = [path for path in map(user_path, filter(None, outputs)) if is_vector_file(path)]
    files = corpus_files(arguments.corpus, [*others, *written]) if arguments.corpus else []
    protect_inputs(outputs, [*files, *others])
    return files
