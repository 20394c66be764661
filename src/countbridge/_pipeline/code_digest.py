"""Which library code a step runs. Snakemake does not follow imports, so a digest is its param."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_SOURCE = Path(__file__).resolve().parents[2]
_PACKAGE = "countbridge"


def code_digest(*files: Path) -> str:
    """A digest of these files and of all that they import from the library."""
    digest = hashlib.sha256()
    for file in sorted(_reached(files), key=lambda path: path.parts[-3:]):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16]


def outside_imports(*files: Path) -> set[str]:
    """The top-level packages that these files need, directly or through the library."""
    python = (file for file in _reached(files) if file.suffix == ".py")
    return {name.partition(".")[0] for file in python for name in _imports(file)} - {_PACKAGE}


def library_file(relative: str) -> Path:
    return _SOURCE / _PACKAGE / relative


def _reached(files: tuple[Path, ...]) -> set[Path]:
    reached, waiting = set(), list(files)
    while waiting:
        file = waiting.pop()
        if file not in reached:
            reached.add(file)
            waiting += _dependencies(file) if file.suffix == ".py" else []
    return reached


@cache
def _dependencies(file: Path) -> list[Path]:
    """Imported modules, and the data files beside a module that it names in a string."""
    modules = [
        _SOURCE.joinpath(*name.split(".")).with_suffix(".py")
        for name in _imports(file)
        if name.startswith(f"{_PACKAGE}.")
    ]
    found = [module for module in modules if module.is_file()]
    if file.is_relative_to(_SOURCE):
        text = file.read_text(encoding="utf-8")
        for entry in _data_beside(file.parent):
            if f'"{entry.name}"' in text or f'"{entry.name}/' in text:
                found += [path for path in (entry, *entry.rglob("*")) if path.is_file()]
    return found


@cache
def _data_beside(folder: Path) -> list[Path]:
    return [
        entry
        for entry in folder.iterdir()
        if entry.suffix != ".py" and not entry.name.startswith(("__", "."))
        if not (entry / "__init__.py").exists()
    ]


@cache
def _imports(file: Path) -> list[str]:
    return list(_imported_names(ast.parse(file.read_bytes(), file.name)))


def _imported_names(node: ast.AST) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom) and child.module:
            yield child.module
            yield from (f"{child.module}.{alias.name}" for alias in child.names)
        elif isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            continue
        elif not isinstance(child, ast.expr):
            yield from _imported_names(child)
