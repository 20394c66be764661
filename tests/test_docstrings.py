"""Docstrings are where they should be, and their examples are true."""

import ast
import doctest
import inspect
import warnings

import numpy as np
from imports import LIBRARY

import countbridge as cb
from countbridge._compare.alignment import Alignment
from countbridge._compare.api import Comparison
from countbridge._contrast.api import Contrast
from countbridge._spaces.space import Components

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def shared_definitions(node):
    for child in node.body:
        if isinstance(child, DEFINITIONS) and not child.name.startswith("_"):
            yield child
            yield from shared_definitions(child) if isinstance(child, ast.ClassDef) else ()


def test_every_definition_that_another_module_may_use_has_one():
    for file in LIBRARY.rglob("*.py"):
        module = ast.parse(file.read_bytes())
        assert ast.get_docstring(module), file
        assert not [each.name for each in shared_definitions(module) if not ast.get_docstring(each)]


def public_objects():
    """In an order in which an example may use what an earlier one made."""
    first = [cb.fit, cb.Space, cb.compare, cb.align, cb.distill]
    # The examples of functions make these.
    results = [cb.Bridge, cb.StaticEncoder, Comparison, Contrast, Alignment, Components]
    for each in dict.fromkeys([*first, *(getattr(cb, name) for name in cb.__all__), *results]):
        if each not in results:
            yield each
        if inspect.isclass(each):
            names = (name for name in vars(each) if not name.startswith(("_", "set_")))
            yield from (getattr(each, name) for name in names)


def test_every_public_name_has_an_example_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, runner = {"cb": cb, "np": np}, doctest.DocTestRunner()
    for each in public_objects():
        test = doctest.DocTestParser().get_doctest(inspect.getdoc(each), names, str(each), None, 0)
        with warnings.catch_warnings():
            failed, tried = runner.run(test, clear_globs=False)
        assert tried > 0 == failed, each
        names = test.globs
