"""Public docstrings are complete, and their examples run. pydoclint checks their parameters."""

import doctest
import inspect
import re
import warnings

import numpy as np
import pytest

import countbridge as cb

# These implement a published method, and must cite it.
PUBLISHED = {"align", "contrast", "distill", "evaluate", "fit", "solve", "train"}
PUBLISHED |= {"Alignment.translate", "Contrast.axis", "Space.components"}


def public_objects():
    for name in cb.__all__:
        yield name, (public := getattr(cb, name))
        for member in vars(public) if inspect.isclass(public) else ():
            # scikit-learn adds the set_* methods.
            if not member.startswith(("_", "set_")):
                yield f"{name}.{member}", getattr(public, member)


PUBLIC = dict(public_objects())
FUNCTIONS = {
    name: item for name, item in PUBLIC.items() if callable(item) and inspect.isroutine(item)
}
WITH_PARAMETERS = [
    name for name, each in FUNCTIONS.items() if set(inspect.signature(each).parameters) - {"self"}
]


def sections(name):
    return set(re.findall(r"(?m)^(\w+):$", inspect.getdoc(PUBLIC[name])))


@pytest.mark.parametrize("name", WITH_PARAMETERS)
def test_parameters_are_documented(name):
    assert "Args" in sections(name)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_return_value_is_documented(name):
    returns_nothing = inspect.signature(PUBLIC[name]).return_annotation in (None, "None")
    assert ("Returns" in sections(name)) != returns_nothing


@pytest.mark.parametrize("name", [name for name in WITH_PARAMETERS if "." not in name])
def test_errors_are_documented(name):
    assert "Raises" in sections(name)


@pytest.mark.parametrize("name", sorted(PUBLISHED))
def test_published_method_is_cited(name):
    assert "References" in sections(name)


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_does_not_defer_to_another(name):
    assert not re.search(r"(?i)\bas for `|\bthe same as for\b", inspect.getdoc(PUBLIC[name]))


def run_example(name, variables):
    """Run the doctest of a public name, and return its result and the variables it defined."""
    docstring = inspect.getdoc(PUBLIC[name])
    test = doctest.DocTestParser().get_doctest(docstring, variables, name, None, 0)
    with warnings.catch_warnings():
        return doctest.DocTestRunner().run(test, clear_globs=False), test.globs


@pytest.mark.parametrize("name", cb.__all__)
def test_examples_run(name, tmp_path, monkeypatch):
    """A member's example may use the variables of its class's example, and no others."""
    monkeypatch.chdir(tmp_path)
    result, variables = run_example(name, {"cb": cb, "np": np})
    members = [member for member in PUBLIC if member.startswith(f"{name}.")]
    results = {name: result} | {member: run_example(member, variables)[0] for member in members}
    assert [key for key, (failed, tried) in results.items() if failed or not tried] == []
