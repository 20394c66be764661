"""What a script or a module imports, read from its source."""

import ast
from functools import cache
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1] / "src" / "countbridge"


def outside_imports(*files):
    """The top-level packages that these files need, directly or through the library."""
    reached, waiting, packages = set(), list(files), set()
    while waiting:
        if (file := waiting.pop()) not in reached and file.is_file():
            reached.add(file)
            for package, *inner in (name.split(".") for name in imports_of(file)):
                if package != LIBRARY.name:
                    packages.add(package)
                elif inner:
                    waiting.append(LIBRARY.joinpath(*inner).with_suffix(".py"))
    return packages


@cache
def imports_of(file):
    return list(imports_under(ast.parse(file.read_bytes())))


def imports_under(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_under(child)
