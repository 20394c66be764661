"""The command-line entry point. It dispatches to a command, and prints user errors on one line."""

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
from countbridge._errors import (
    ERROR_PREFIX,
    CountbridgeError,
    escape_unprintable,
    format_error_line,
)
from countbridge._options import using_interface

# Each command is a module of this package that defines PURPOSE, EXAMPLE, add_arguments(parser) and
# run(arguments).
_COMMANDS = {
    "count": "count co-occurrences in a corpus",
    "train": "train word vectors on a corpus",
    "fit": "learn a linear map from co-occurrence counts to pretrained vectors",
    "induce": "induce vectors for out-of-vocabulary words with a fitted map",
    "distill": "distil a sentence encoder into static token vectors",
    "neighbours": "list the nearest neighbours of a word",
    "explain": "interpret dimensions, words, contexts or independent components",
    "compare": "measure how well two vector spaces map onto each other",
    "align": "align two vector spaces, or translate words between them",
    "contrast": "test for semantic change over time, or differences between groups",
    "evaluate": "score vectors on word similarity and analogy benchmarks",
    "init": "create a project folder that runs the two replication studies",
}
_PURPOSE = (
    "Induce vectors for out-of-vocabulary words, align vector spaces, and test for semantic change "
    "and semantic differences between groups. `countbridge COMMAND --help` describes a command."
)
_EXAMPLE = "countbridge fit --corpus notes.txt --vectors vectors.txt --out map"


class _Parser(argparse.ArgumentParser):
    """A parser whose help starts with a purpose and an example, instead of a long usage line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            usage=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
            allow_abbrev=False,
            **options,
        )
        self.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)

    def set_description(self, purpose: str, example: str) -> None:
        self.description = f"{textwrap.fill(purpose, 79)}\n\nexample:\n  {example}"

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{ERROR_PREFIX}{escape_unprintable(message)} (see `{self.prog} --help`)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    argv = list(sys.argv[1:] if argv is None else argv)
    _prepare_streams()
    _tune_interpreter()
    try:
        arguments, unknown_arguments = _build_parser(argv).parse_known_args(argv)
        if unknown_arguments:  # parse_args would point to the top-level help, not the command's
            arguments.usage_error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
        with warnings.catch_warnings(), using_interface("cli"):
            warnings.showwarning = _show_warning
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("countbridge: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The pipe was closed, as by `| head`. Stop Python from flushing to it again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CountbridgeError, OSError, MemoryError) as error:
        print(f"{ERROR_PREFIX}{format_error_line(error)}", file=sys.stderr)
        return 1
    return 0


def _tune_interpreter() -> None:
    # By default, a thread that returns from a numba kernel may wait 5 ms for the GIL. Most kernels
    # run for less time than that, so shorten the wait.
    sys.setswitchinterval(2e-4)
    # Collect garbage rarely, and skip the collection at exit. Imports create many long-lived
    # objects, and scanning those would take a large part of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _prepare_streams() -> None:
    """Point a closed stdout or stderr at the null device, and make redirected stdout UTF-8."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        sys.stdout.reconfigure(errors="backslashreplace")


def _build_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """Build the parser. Only the commands named in `argv` are imported, to keep start-up fast."""
    parser = _Parser(prog="countbridge")
    parser.set_description(_PURPOSE, _EXAMPLE)
    parser.add_argument("--version", action="version", version=f"countbridge {__version__}")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, prog=parser.prog
    )
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in argv:
            module = import_module(f"countbridge._cli.{name}")
            command.set_description(module.PURPOSE, module.EXAMPLE)
            module.add_arguments(command)
            command.set_defaults(run=module.run, usage_error=command.error)
    return parser


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"countbridge: warning: {escape_unprintable(str(message))}", file=sys.stderr)
