"""How the Python interface names options, reports wrong arguments and attributes warnings."""

import inspect

import pytest

import countbridge as cb
from countbridge._options import option, using_interface


def public_functions():
    for name in cb.__all__:
        public = getattr(cb, name)
        if name in ("Space", "TextVectorizer") or inspect.isfunction(public):
            yield name, public
        for member in vars(public) if inspect.isclass(public) else ():
            if not member.startswith(("_", "set_")) and callable(getattr(public, member)):
                yield f"{name}.{member}", getattr(public, member)


@pytest.mark.parametrize(("name", "function"), list(public_functions()))
def test_misspelt_keyword_names_the_function_and_the_closest_keyword(name, function):
    parameters = inspect.signature(function).parameters
    named = [key for key, each in parameters.items() if each.kind is not each.VAR_KEYWORD]
    positional = [None, None] if name.startswith("TextVectorizer.") else []
    for keyword in set(named) - {"self"}:
        with pytest.raises(TypeError) as raised:
            function(*positional, **{f"{keyword}z": None})
        assert str(raised.value) == (
            f"{name}() got an unexpected keyword argument '{keyword}z'; did you mean '{keyword}'?"
        )


@pytest.mark.parametrize(("typed", "meant"), [("feild", "field"), ("epoch", "epochs")])
def test_suggestion_covers_keywords_passed_through_kwargs(typed, meant):
    with pytest.raises(TypeError, match=rf"^train\(\) .* '{typed}'; did you mean '{meant}'\?$"):
        cb.train("absent.txt", **{typed: 1})


@pytest.mark.parametrize(
    ("interface", "expected"),
    [
        ("python", ["`min_count`", "`del_='none'`", "`social=True`"]),
        ("cli", ["--min-count", "--del none", "--social"]),
        ("config", ["`min_count`", "`del: none`", "`text.social: true`"]),
    ],
)
def test_option_is_spelt_for_the_interface(interface, expected):
    with using_interface(interface):
        spelt = [option("min_count"), option("del_", "none", key="del")]
        assert [*spelt, option("social", True, key="text.social")] == expected


@pytest.fixture
def latin1_file(tmp_path):
    (tmp_path / "text.txt").write_bytes("le café est fermé\n".encode("latin-1"))
    return tmp_path / "text.txt"


def test_python_error_names_the_keyword(latin1_file):
    with pytest.raises(cb.CountbridgeError, match="`encoding`") as raised:
        cb.count(latin1_file)
    assert "--" not in str(raised.value)


def test_command_line_error_names_the_flag(latin1_file, command, tmp_path):
    _, _, error = command("count", "--corpus", latin1_file, "--out", tmp_path / "counts")
    assert "--encoding" in error
    assert "`" not in error


def test_warning_points_at_the_callers_line(tmp_path):
    with pytest.warns(cb.CountbridgeWarning) as caught:
        cb.write_vectors(cb.Space(["new york"], [[1]]), tmp_path / "vectors.txt")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "call",
    [
        cb.train,
        lambda space: cb.distill(space, embeddings=space.vectors),
        lambda space: cb.contrast(space, by="party", words=["cat"]),
        lambda space: cb.contrast(space, by="party", words=["cat"], metadata="speakers.csv"),
    ],
)
def test_space_passed_as_the_corpus_raises(call):
    with pytest.raises(cb.CountbridgeError, match=r"the corpus must be .* not a Space"):
        call(cb.Space(["cat", "dog"], [[1, 0], [0, 1]]))
