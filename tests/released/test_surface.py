"""Backward compatibility of the public API that surface.yaml lists. See also test_upgrade.py."""

import builtins
import inspect
import re
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import countbridge as cb
from countbridge._text.vocabulary import read_vocab


def test_every_public_name_is_listed_and_loads(surface):
    listed = {name.partition(".")[0] for name in [*surface["calls"], *surface["exceptions"]]}
    assert listed | set(surface["result_classes"].split()) == set(cb.__all__)
    for name, base in surface["exceptions"].items():
        assert issubclass(getattr(cb, name), getattr(builtins, base))


def test_signatures_gain_only_optional_parameters(surface):
    for name, signature in surface["calls"].items():
        released = inspect.signature(eval(f"lambda {signature[1:-1]}: None")).parameters
        current = dict(inspect.signature(attrgetter(name)(cb)).parameters)
        positional = [key for key, old in released.items() if old.kind == old.POSITIONAL_OR_KEYWORD]
        assert list(current)[: len(positional)] == positional, name
        for key, old in released.items():
            assert current.pop(key).replace(annotation=old.empty) == old, name
        assert all(new.default is not new.empty for new in current.values()), name


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
def test_results_keep_their_attributes_and_columns(surface, release_folder):
    words = read_vocab(release_folder / "counted/vocab.tsv").words
    space = cb.Space(words, np.random.default_rng(0).normal(size=(len(words), 4)))
    counts = cb.Space(words, sparse.load_npz(release_folder / "counted/counts.npz"))
    texts = pd.DataFrame({"text": (release_folder / "tiny.txt").read_text().splitlines()})
    names = {
        "cb": cb,
        "space": space,
        "text": release_folder / "tiny.txt",
        "pairs": release_folder / "pairs.txt",
        "bridge": cb.load(release_folder / "results/tiny/pairs/log/sgns/map"),
        "comparison": cb.compare(space, counts),
        "contrast": cb.contrast(texts.assign(odd=texts.index % 2), by="odd", words=["w0"]),
    }
    for expression, columns in surface["results"].items():
        result = eval(expression, names)
        if columns:
            assert list(result.columns[: len(columns.split())]) == columns.split(), expression


def test_commands_keep_their_flags_and_choices(surface, cli):
    for command, arguments in surface["commands"].items():
        usage = cli(command, "--help").stdout
        for argument in arguments.replace("CORPUS", surface["corpus_flags"]).split():
            name, _, choices = argument.partition("=")
            match = re.search(rf"(?m)^  {name}(?![\w-])(?: \{{(.*?)\}})?", usage)
            assert match, (command, name)
            assert not choices or set(choices.split(",")) <= set(match[1].split(",")), name


def test_presets_and_profiles_still_exist(surface, pytestconfig):
    for name in surface["presets"].split():
        assert (pytestconfig.rootpath / f"workflow/presets/{name}.yaml").is_file()
    for name in surface["profiles"].split():
        assert (pytestconfig.rootpath / f"profiles/{name}/config.yaml").is_file()
