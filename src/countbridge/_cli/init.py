"""`countbridge init`."""

import argparse
import shlex
import sys

from countbridge._errors import printable
from countbridge._workflow.project import write_project

EXAMPLE = "countbridge init study && cd study && ./run --cores 2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the folder."""
    parser.add_argument("folder", metavar="DIR", help="made if it is missing; never overwritten")


def run(arguments: argparse.Namespace) -> None:
    """Write the project, and say what to do next."""
    write_project(arguments.folder)
    folder = printable(shlex.quote(arguments.folder))
    where = " inside WSL, since the workflow does not run on Windows" * (sys.platform == "win32")
    print(
        f"Set `corpus` in config.yaml, then{where}: cd {folder} && ./run --cores 2", file=sys.stderr
    )
