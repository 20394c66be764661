"""Run a rule's script in the test process, without Snakemake."""

import runpy
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

SCRIPTS = Path(__file__).resolve().parents[1] / "workflow" / "scripts"


class Files(list):
    """A stand-in for Snakemake's `input` and `output`: a flat list with named items."""

    def __init__(self, files):
        named = files if isinstance(files, dict) else {"files": files}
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
