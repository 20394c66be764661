"""`countbridge init`: a project with its own copy of the library, which upgrades leave alone."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from countbridge._errors import CountbridgeError, printable
from countbridge._io.atomic import atomic_file
from countbridge._io.paths import StrPath, user_path

PURPOSE = (
    "Write a project folder that runs the two studies on a corpus of your choice. It holds the "
    "workflow, its settings and the manual."
)
EXAMPLE = "countbridge init study && cd study && ./run --cores 2"

_LIBRARY = Path(__file__).resolve().parents[1]
# pyproject.toml puts the same list into the wheel.
_TOP_LEVEL = (
    "run",
    "CHANGELOG.md",
    "Snakefile",
    "config.yaml",
    "docs",
    "envs",
    "profiles",
    "workflow",
    "results/README.md",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the folder."""
    add = parser.add_argument_group("required").add_argument
    add(
        "folder",
        metavar="DIR",
        help="the folder, which is made if it is missing; no file in it is replaced",
    )


def run(arguments: argparse.Namespace) -> None:
    """Write the project, and say what to do next."""
    write_project(arguments.folder)
    folder = printable(shlex.quote(arguments.folder))
    where = ""
    if sys.platform == "win32":
        where = " inside WSL, since the workflow does not run on Windows"
    print(
        f"Set `corpus` in config.yaml, then{where}: cd {folder} && ./run --cores 2", file=sys.stderr
    )


def write_project(path: StrPath) -> None:
    """Write every file or none. One that is already there must be the same as ours."""
    folder = user_path(path)
    files = {folder / name: source.read_bytes() for name, source in _project_files()}
    if not os.path.lexists(folder / "README.md"):  # a README of the user's own stays
        files[folder / "README.md"] = Path(__file__).with_name("project_readme.md").read_bytes()
    for target, content in files.items():
        blocked = [
            parent
            for parent in target.parents
            if (parent.exists() or parent.is_symlink()) and not parent.is_dir()
        ]
        if blocked:
            raise CountbridgeError(f"{blocked[0]}: is in the way of a folder; choose another DIR")
        present = target.exists() or target.is_symlink()
        if present and not (target.is_file() and target.read_bytes() == content):
            raise CountbridgeError(
                f"{target}: exists, and init never overwrites; move it, or choose another DIR"
            )
    for target, content in files.items():
        if not target.exists():
            with atomic_file(target) as draft:
                draft.write_bytes(content)
                if content.startswith(b"#!"):
                    draft.chmod(draft.stat().st_mode | 0o111)


def _project_files() -> Iterator[tuple[Path, Path]]:
    packaged = _LIBRARY / "_project"
    template = packaged if packaged.is_dir() else _LIBRARY.parents[1]  # a checkout
    for name in _TOP_LEVEL:
        if not (template / name).exists():
            raise CountbridgeError(f"{template / name}: is missing; install countbridge again")
        yield from ((file.relative_to(template), file) for file in _files(template / name))
    for file in _files(_LIBRARY):
        if not file.is_relative_to(packaged):
            yield Path("src", "countbridge", file.relative_to(_LIBRARY)), file


def _files(root: Path) -> list[Path]:
    found = (file for file in (root, *sorted(root.rglob("*"))) if file.is_file())
    return [file for file in found if "__pycache__" not in file.parts]
