"""Command-line options that several commands share."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from countbridge._io.paths import protect_inputs, user_path
from countbridge._text.files import corpus_files
from countbridge._text.spec import TextFormat, TextSpec, text_flag

if TYPE_CHECKING:
    from countbridge._spaces.vector_files import VectorFile

AddArgument = Callable[..., object]  # the `add_argument` method of an argument group

VECTORS_HELP = "a vector file (word2vec, GloVe, fastText or CSV) or a model folder"


def positive_int(text: str) -> int:
    """Parse a positive integer for argparse."""
    if not text.isdecimal() or not 1 <= int(text) <= 10**18:
        raise argparse.ArgumentTypeError(f"{text!r:.40} is not an integer from 1 to 10^18")
    return int(text)


def non_negative_int(text: str) -> int:
    """Parse a non-negative integer for argparse."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a non-negative integer")
    return int(text)


# Keyword arguments for `add_argument`, keyed by the type of a TextSpec field.
_ARGPARSE_OPTIONS_BY_TYPE: dict[Any, dict[str, Any]] = {
    TextFormat: {"choices": get_args(TextFormat)},
    bool: {"action": "store_true"},
    bool | None: {"action": argparse.BooleanOptionalAction},
    str | None: {"metavar": "NAME"},
    int | None: {"metavar": "N", "type": positive_int},
}


def add_run_options(parser: argparse.ArgumentParser, seed_effect: str = "") -> None:
    """Add --threads, which defaults to None (all cores), and --seed if `seed_effect` is given.

    `seed_effect` completes the help text "random seed that determines ...".
    """
    add = parser.add_argument_group("running").add_argument
    if seed_effect:
        add(
            "--seed",
            type=non_negative_int,
            default=0,
            metavar="N",
            help=f"random seed that determines {seed_effect} (default: 0)",
        )
    add("--threads", type=positive_int, metavar="N", help="number of threads (default: all cores)")


def add_corpus_option(add: AddArgument, required: bool = True) -> None:
    """Add --corpus."""
    add(
        "--corpus",
        nargs="+",
        action="extend",
        required=required,
        metavar="FILE",
        help="text files, folders or globs, or a table with one text per row",
    )


def add_counting_options(add: AddArgument) -> None:
    """Add --window and --min-count."""
    add(
        "--window",
        type=positive_int,
        default=5,
        metavar="N",
        help="context window, in words on each side (default: 5)",
    )
    add(
        "--min-count",
        type=positive_int,
        default=5,
        metavar="N",
        help="ignore words that occur fewer than N times (default: 5)",
    )


def add_text_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that control how the corpus is read, one for each field of TextSpec."""
    group = parser.add_argument_group("reading the corpus")
    for field in fields(TextSpec):
        group.add_argument(
            text_flag(field.name),
            dest=f"text_{field.name}",
            default=field.default,
            help=field.metadata["description"].replace("`", ""),
            **_ARGPARSE_OPTIONS_BY_TYPE[field.type],
        )


def text_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the parsed flags of `add_text_options` as keyword arguments for TextSpec."""
    return {field.name: getattr(arguments, f"text_{field.name}") for field in fields(TextSpec)}


def add_output_format(add: AddArgument) -> None:
    """Add --format, for a command that writes vectors."""
    add(
        "--format",
        choices=("text", "binary", "glove", "csv"),
        help="output format: word2vec text or binary, glove (text with no header), or CSV "
        "(default: binary for .bin, CSV for .csv, otherwise text)",
    )


def add_vector_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that control how vector files are read."""
    add = parser.add_argument_group("reading vectors").add_argument
    add(
        "--skip-bad-rows",
        action="store_true",
        help="skip rows that contain nan or inf, or whose word cannot be decoded",
    )
    add("--vectors-encoding", metavar="NAME", help="encoding of the words, such as latin-1")
    add(
        "--vectors-words",
        metavar="FILE",
        help="word list (one word per line) for a vector file that contains only numbers",
    )


def vector_file_argument(path: str, arguments: argparse.Namespace) -> "VectorFile":
    """Bundle a vector file's path with the parsed flags of `add_vector_options`."""
    from countbridge._spaces.vector_files import VectorFile

    return VectorFile(
        path, arguments.skip_bad_rows, arguments.vectors_encoding, arguments.vectors_words
    )


def resolve_corpus(
    arguments: argparse.Namespace, outputs: list[Any], *inputs: str | None
) -> list[Path]:
    """Return the corpus files, after checking that no output would overwrite an input.

    `inputs` are the command's input paths other than the corpus. They are not read as part of the
    corpus, even if they lie in a corpus folder or match a corpus glob. The same goes for any of
    `outputs` that is a vector file from an earlier run.
    """
    from countbridge._spaces.vector_files import is_vector_file

    other_inputs = [
        user_path(path) for path in (*inputs, vars(arguments).get("vectors_words")) if path
    ]
    earlier_outputs = [
        path for path in map(user_path, filter(None, outputs)) if is_vector_file(path)
    ]
    files = (
        corpus_files(arguments.corpus, [*other_inputs, *earlier_outputs])
        if arguments.corpus
        else []
    )
    protect_inputs(outputs, [*files, *other_inputs])
    return files
