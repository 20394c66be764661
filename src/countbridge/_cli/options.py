"""Options that several commands share."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from countbridge._io.paths import protect_inputs, user_path
from countbridge._text.files import corpus_files
from countbridge._text.spec import TextFormat, TextSpec, flag_of

if TYPE_CHECKING:
    from countbridge._spaces.vector_files import VectorFile

Add = Callable[..., object]  # the `add_argument` of a group of options

VECTORS = "a file of vectors, such as word2vec's or GloVe's, or a model's folder"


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


# How argparse takes a field of TextSpec.
_FLAG_BY_TYPE: dict[Any, dict[str, Any]] = {
    TextFormat: {"choices": get_args(TextFormat)},
    bool: {"action": "store_true"},
    bool | None: {"action": argparse.BooleanOptionalAction},
    str | None: {"metavar": "NAME"},
    int | None: {"metavar": "N", "type": positive_int},
}


def add_running(parser: argparse.ArgumentParser, drawn: str = "") -> None:
    """Add --threads, whose value is None for all cores, and --seed if anything is `drawn`."""
    add = parser.add_argument_group("running").add_argument
    if drawn:
        add("--seed", type=natural_int, default=0, metavar="N", help=f"fixes {drawn} (default: 0)")
    add("--threads", type=positive_int, metavar="N", help="cores to use (default: all)")


def add_corpus(add: Add, required: bool = True) -> None:
    """Add --corpus, which `given_corpus` reads."""
    add(
        "--corpus",
        nargs="+",
        action="extend",
        required=required,
        metavar="FILE",
        help="the text: files, folders or globs, or a table with a text in each row",
    )


def add_counting(add: Add) -> None:
    """Add --window and --min-count."""
    add(
        "--window",
        type=positive_int,
        default=5,
        metavar="N",
        help="words on each side (default: 5)",
    )
    add(
        "--min-count",
        type=positive_int,
        default=5,
        metavar="N",
        help="leave out words that occur fewer times (default: 5)",
    )


def add_text_options(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each field of TextSpec, which `text_options` reads."""
    group = parser.add_argument_group("reading the corpus")
    for field in fields(TextSpec):
        group.add_argument(
            flag_of(field.name),
            dest=f"text_{field.name}",
            default=field.default,
            help=field.metadata["description"].replace("`", ""),
            **_FLAG_BY_TYPE[field.type],
        )


def text_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """How the corpus is to be read: the flags of `add_text_options`, as a TextSpec's fields."""
    return {field.name: getattr(arguments, f"text_{field.name}") for field in fields(TextSpec)}


def add_output_format(add: Add) -> None:
    """Add --format, for a command that writes vectors."""
    add(
        "--format",
        choices=("text", "binary", "glove", "csv"),
        help="how to write the vectors: word2vec's text or binary, text with no header, or CSV "
        "(default: binary if the name ends in .bin, CSV for .csv, and otherwise text)",
    )


def add_vector_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags on how vector files are read, which `given_vectors` follows."""
    add = parser.add_argument_group("reading vectors").add_argument
    add(
        "--skip-bad-rows",
        action="store_true",
        help="leave out vectors with nan, inf or a word that cannot be decoded",
    )
    add("--vectors-encoding", metavar="NAME", help="the words' encoding, such as latin-1")
    add("--vectors-words", metavar="FILE", help="the words, one a line, for a file of bare numbers")


def given_vectors(path: str, arguments: argparse.Namespace) -> "VectorFile":
    """A vector file, to be read under the flags of `add_vector_options`."""
    from countbridge._spaces.vector_files import VectorFile

    return VectorFile(
        path, arguments.skip_bad_rows, arguments.vectors_encoding, arguments.vectors_words
    )


def given_corpus(
    arguments: argparse.Namespace, outputs: list[Any], *inputs: str | None
) -> list[Path]:
    """The corpus's files, once it is sure that no output would replace them or another input.

    A folder of the corpus may hold the other inputs, and the vectors that an earlier run wrote.
    """
    from countbridge._spaces.vector_files import is_vector_file

    others = [user_path(path) for path in (*inputs, vars(arguments).get("vectors_words")) if path]
    written = [path for path in map(user_path, filter(None, outputs)) if is_vector_file(path)]
    files = corpus_files(arguments.corpus, [*others, *written]) if arguments.corpus else []
    protect_inputs(outputs, [*files, *others])
    return files
