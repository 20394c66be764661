"""Which code a step runs. Snakemake does not follow imports, so a digest of it is a param.

The digest leaves out what cannot change a result: comments, docstrings, layout, the wording of
messages, and the modules that only move files about.
"""

import ast
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_LIBRARY = Path(__file__).resolve().parents[1]
_PLUMBING = (
    *("_errors.py", "_workflow/step.py", "_io/atomic.py", "_io/checkpoints.py"),
    *("_io/checksums.py", "_io/downloads.py", "_io/folders.py", "_io/outputs.py"),
    *("_io/paths.py", "_io/progress.py", "_io/records.py"),
)
# Only these write sentences into results. Anywhere else, a sentence is a message.
_WRITERS = ("_report", "_studies")
_SENTENCE = re.compile(r"[A-Za-z]{2}[,;:]? [A-Za-z]+\b")


class _Module(NamedTuple):
    code: str
    imports: list[str]


def code_digest(*files: Path) -> str:
    """A digest of these files, of all that they import from the library, and of its data files."""
    contents = (
        _parsed(file).code.encode() if file.suffix == ".py" else file.read_bytes()
        for file in _reached(files, leave_out=set(map(library_file, _PLUMBING)))
    )
    digests = sorted(hashlib.sha256(content).digest() for content in contents)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def outside_imports(*files: Path) -> set[str]:
    """The top-level packages that these files need, directly or through the library."""
    modules = (_parsed(file) for file in _reached(files, set()) if file.suffix == ".py")
    packages = {name.partition(".")[0] for module in modules for name in module.imports}
    return packages - {_LIBRARY.name}


def library_file(relative: str) -> Path:
    """The full path of a file of the library, such as `_text/vocabulary.py`."""
    return _LIBRARY / relative


def _reached(files: tuple[Path, ...], leave_out: set[Path]) -> set[Path]:
    reached, waiting = set(), list(files)
    while waiting:
        file = waiting.pop()
        if file not in reached and file not in leave_out:
            reached.add(file)
            if file.suffix == ".py":
                waiting += _dependencies(file)
    return reached


@cache
def _dependencies(file: Path) -> list[Path]:
    """Imported modules, and the data files beside a module that it names in a string."""
    code, imports = _parsed(file)
    ours = (name.split(".")[1:] for name in imports if name.startswith(f"{_LIBRARY.name}."))
    found = [_LIBRARY.joinpath(*parts).with_suffix(".py") for parts in ours]
    if file.is_relative_to(_LIBRARY):
        for entry in file.parent.iterdir():
            is_data = entry.suffix != ".py" and not (entry / "__init__.py").exists()
            if repr(entry.name) in code and is_data:
                found += [entry, *entry.rglob("*")]
    return [path for path in found if path.is_file()]


@cache
def _parsed(file: Path) -> _Module:
    writes_sentences = not file.is_relative_to(_LIBRARY) or any(
        file.is_relative_to(library_file(package)) for package in _WRITERS
    )
    stripper = _Stripper(keeps_sentences=writes_sentences)
    tree = stripper.visit(ast.parse(file.read_bytes(), file.name))
    return _Module(ast.dump(tree), stripper.imports)


class _Stripper(ast.NodeTransformer):
    """Takes docstrings and messages out of a syntax tree, and notes the imports that run."""

    def __init__(self, keeps_sentences: bool) -> None:
        self.imports: list[str] = []
        self._keeps_sentences = keeps_sentences

    def visit_Import(self, node: ast.Import) -> ast.AST:
        self.imports += [alias.name for alias in node.names]
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        self.imports += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
        return node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        is_for_types = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
        return None if is_for_types else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Name("warn" | "print" | "CountbridgeError"):
                return node.func
            case ast.Attribute(ast.Name("re") | ast.Constant()):
                return node  # the words of a pattern, or of `"a b".split()`, are no sentence
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        return node  # nor are words that are looked for

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant("") if self._is_message(node.value) else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        parts = (part.value for part in node.values if isinstance(part, ast.Constant))
        return ast.Constant("") if any(map(self._is_message, parts)) else self.generic_visit(node)

    def _is_message(self, value: object) -> bool:
        return (
            not self._keeps_sentences and isinstance(value, str) and bool(_SENTENCE.search(value))
        )
