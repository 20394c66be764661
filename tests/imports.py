"""Static analysis of what a script or module imports."""

import ast
from functools import cache
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1] / "src" / "countbridge"


def external_imports(*files):
    """Return the top-level packages that these files import, directly or through countbridge."""
    visited, stack, packages = set(), list(files), set()
    while stack:
        if (file := stack.pop()) not in visited and file.is_file():
            visited.add(file)
            for package, *submodule in (name.split(".") for name in _file_imports(file)):
                if package != LIBRARY.name:
                    packages.add(package)
                elif submodule:
                    stack.append(LIBRARY.joinpath(*submodule).with_suffix(".py"))
    return packages


@cache
def _file_imports(file):
    return list(_node_imports(ast.parse(file.read_bytes())))


def _node_imports(node):
    """Yield the dotted names that are imported under an AST node, skipping TYPE_CHECKING blocks."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _node_imports(child)
