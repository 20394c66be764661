"""Which code a step runs. Snakemake does not follow imports, so a digest of it is a param.

The digest is of the syntax tree without its docstrings, so comments and layout do not count.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_SOURCE = Path(__file__).resolve().parents[2]
_PACKAGE = "countbridge"


class _Module(NamedTuple):
    code: str
    imports: list[str]


def code_digest(*files: Path) -> str:
    """A digest of these files, of all that they import from the library, and of its data files."""
    contents = (
        _parsed(file).code.encode() if file.suffix == ".py" else file.read_bytes()
        for file in _reached(files)
    )
    digests = sorted(hashlib.sha256(content).digest() for content in contents)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def outside_imports(*files: Path) -> set[str]:
    """The top-level packages that these files need, directly or through the library."""
    modules = (_parsed(file) for file in _reached(files) if file.suffix == ".py")
    return {name.partition(".")[0] for module in modules for name in module.imports} - {_PACKAGE}


def library_file(relative: str) -> Path:
    """A path within the library's folder."""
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
    code, imports = _parsed(file)
    ours = (name.split(".") for name in imports if name.startswith(f"{_PACKAGE}."))
    found = [_SOURCE.joinpath(*parts).with_suffix(".py") for parts in ours]
    for entry in _data_beside(file.parent) if file.is_relative_to(_SOURCE) else ():
        if repr(entry.name) in code:
            found += [entry, *entry.rglob("*")]
    return [path for path in found if path.is_file()]


@cache
def _data_beside(folder: Path) -> list[Path]:
    return [
        entry
        for entry in folder.iterdir()
        if entry.suffix != ".py" and not entry.name.startswith(("__", "."))
        if not (entry / "__init__.py").exists()
    ]


@cache
def _parsed(file: Path) -> _Module:
    tree, imports = ast.parse(file.read_bytes(), file.name), []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imports += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return _Module(ast.unparse(tree), imports)


def _statements(node: Any) -> Iterator[ast.AST]:
    """All that runs. On the way, docstrings and other bare strings are taken out of the tree."""
    if hasattr(node, "body"):
        node.body = [child for child in node.body if not _is_bare_string(child)]
    for child in ast.iter_child_nodes(node):
        is_for_types = isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"
        if not isinstance(child, ast.expr) and not is_for_types:
            yield child
            yield from _statements(child)


def _is_bare_string(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
