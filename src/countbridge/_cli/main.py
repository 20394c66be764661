"""The entry point: picks the command, and turns a user's mistake into one line."""

import argparse
import atexit
import gc
import io
import os
import sys
import textwrap
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from countbridge import __version__
from countbridge._errors import ERROR_PREFIX, CountbridgeError, describe, printable
from countbridge._options import using_interface

# Each is a module of this package with PURPOSE, EXAMPLE, add_arguments(parser) and run(arguments).
_COMMANDS = {
    "count": "count co-occurrences in a corpus",
    "train": "train word vectors on a corpus",
    "fit": "learn a map from a corpus to pretrained vectors",
    "induce": "give vectors to new words with a fitted map",
    "distill": "learn a static sentence encoder from an encoder or its embeddings",
    "neighbours": "list the nearest words to a word",
    "explain": "read a dimension, a word or a context through a map",
    "compare": "measure how well two spaces map onto each other",
    "align": "move one space of vectors into another",
    "contrast": "test whether words mean something else between groups, or over time",
    "evaluate": "score vectors on similarity and analogy benchmarks",
    "init": "write a project folder that runs the two studies",
}
_PURPOSE = (
    "Give vectors to new words, align spaces of vectors, and compare what words mean between "
    "groups. `countbridge COMMAND --help` describes a command."
)
_EXAMPLE = "countbridge fit --corpus notes.txt --vectors vectors.txt --out map"


class _Parser(argparse.ArgumentParser):
    """Its help starts with a purpose and an example, in place of a usage line of every flag."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            usage=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
            allow_abbrev=False,
            **options,
        )
        self.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)

    def introduce(self, purpose: str, example: str) -> None:
        self.description = f"{textwrap.fill(purpose, 79)}\n\nexample:\n  {example}"

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{ERROR_PREFIX}{printable(message)} (see `{self.prog} --help`)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    _prepare_streams()
    _tune_interpreter()
    try:
        arguments, unknown = _parser(words).parse_known_args(words)
        if unknown:  # argparse would point to the help of the whole program
            arguments.refuse(f"unrecognized arguments: {' '.join(unknown)}")
        with warnings.catch_warnings(), using_interface("cli"):
            warnings.showwarning = _show_warning
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("countbridge: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has gone, as after `| head`; keep Python from flushing to it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CountbridgeError, OSError, MemoryError) as error:
        print(f"{ERROR_PREFIX}{describe(error)}", file=sys.stderr)
        return 1
    return 0


def _tune_interpreter() -> None:
    # A thread that has left a kernel would wait 5 ms for the GIL, which is longer than most run.
    sys.setswitchinterval(2e-4)
    # Imports make objects that live to the end. Searching them for garbage, now and at exit, would
    # be a large part of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _prepare_streams() -> None:
    """A stream may be closed. Tables go to files and pipes as UTF-8, whatever the locale."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        sys.stdout.reconfigure(errors="backslashreplace")


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="countbridge")
    parser.introduce(_PURPOSE, _EXAMPLE)
    parser.add_argument("--version", action="version", version=f"countbridge {__version__}")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, prog=parser.prog
    )
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in words:
            module = import_module(f"countbridge._cli.{name}")
            command.introduce(module.PURPOSE, module.EXAMPLE)
            module.add_arguments(command)
            command.set_defaults(run=module.run, refuse=command.error)
    return parser


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"countbridge: warning: {printable(str(message))}", file=sys.stderr)
