"""`countbridge init`: create a project folder for the Snakemake workflow.

The project gets its own copy of the library, so it is unaffected by upgrades of countbridge.
"""

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from countbridge._errors import CountbridgeError, escape_unprintable
from countbridge._io.atomic import atomic_file
from countbridge._io.paths import StrPath, user_path

PURPOSE = (
    "Create a project folder that runs the two replication studies on a corpus of your choice. It "
    "contains the workflow, its configuration and the manual."
)
EXAMPLE = "countbridge init study && cd study && ./run --cores 2"

_LIBRARY = Path(__file__).resolve().parents[1]
# The files and folders to copy. pyproject.toml must list the same paths to put them in the wheel.
_TEMPLATE_PATHS = (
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
    add = parser.add_argument_group("required").add_argument
    add(
        "folder",
        metavar="DIR",
        help="the project folder, created if needed; existing files are never overwritten",
    )


def run(arguments: argparse.Namespace) -> None:
    """Write the project, and print the next steps."""
    write_project(arguments.folder)
    folder = escape_unprintable(shlex.quote(arguments.folder))
    print(f"Set `corpus` in config.yaml, then run: cd {folder} && ./run --cores 2", file=sys.stderr)
    if sys.platform == "win32":
        print("Run this inside WSL, since the workflow does not support Windows.", file=sys.stderr)


def write_project(path: StrPath) -> None:
    """Write the project's files.

    If any of them already exists with different content, raise an error before writing anything.
    """
    folder = user_path(path)
    files = {folder / name: source.read_bytes() for name, source in _project_files()}
    if not os.path.lexists(folder / "README.md"):  # keep the user's own README
        files[folder / "README.md"] = Path(__file__).with_name("project_readme.md").read_bytes()
    for target, content in files.items():
        non_folders = [
            parent
            for parent in target.parents
            if (parent.exists() or parent.is_symlink()) and not parent.is_dir()
        ]
        if non_folders:
            raise CountbridgeError(
                f"{non_folders[0]}: exists but is not a folder; choose another DIR"
            )
        exists = target.exists() or target.is_symlink()
        if exists and not (target.is_file() and target.read_bytes() == content):
            raise CountbridgeError(
                f"{target}: exists, and init never overwrites files; move it, or choose another DIR"
            )
    for target, content in files.items():
        if not target.exists():
            with atomic_file(target) as draft:
                draft.write_bytes(content)
                if content.startswith(b"#!"):
                    draft.chmod(draft.stat().st_mode | 0o111)


def _project_files() -> Iterator[tuple[Path, Path]]:
    """Yield (path within the project, source file) for every file to copy."""
    packaged = _LIBRARY / "_project"
    # A wheel has the template in `_project`. A source checkout has it at the repository root.
    template = packaged if packaged.is_dir() else _LIBRARY.parents[1]
    for name in _TEMPLATE_PATHS:
        if not (template / name).exists():
            raise CountbridgeError(f"{template / name}: is missing; reinstall countbridge")
        yield from ((file.relative_to(template), file) for file in _list_files(template / name))
    for file in _list_files(_LIBRARY):
        if not file.is_relative_to(packaged):
            yield Path("src", "countbridge", file.relative_to(_LIBRARY)), file


def _list_files(root: Path) -> list[Path]:
    files = (file for file in (root, *sorted(root.rglob("*"))) if file.is_file())
    return [file for file in files if "__pycache__" not in file.parts]
