"""Runs a rule's script in this process, without Snakemake."""

import runpy
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

SCRIPTS = Path(__file__).resolve().parents[1] / "workflow" / "scripts"


class Files(list):
    """Like Snakemake's inputs and outputs: a flat list, whose parts may have names."""

    def __init__(self, given):
        named = given if isinstance(given, dict) else {"files": given}
        for name, value in named.items():
            paths = list(map(str, value if isinstance(value, list) else [value]))
            setattr(self, name, paths if isinstance(value, list) else paths[0])
            self += paths

    def get(self, name):
        return getattr(self, name, None)


class Params(SimpleNamespace):
    def __iter__(self):
        return iter(vars(self).values())


class Wildcards(dict):
    __getattr__ = dict.__getitem__


def run_script(name, inputs, outputs, wildcards=None, **params):
    job = SimpleNamespace(
        input=Files(inputs),
        output=Files(outputs),
        params=Params(**params),
        wildcards=Wildcards(wildcards or {}),
        threads=1,
    )
    with patch("countbridge._workflow.step.step", nullcontext):
        runpy.run_path(str(SCRIPTS / f"{name}.py"), {"snakemake": job})
