"""Linear maps from count vectors to word embeddings.

``__init__.pyi`` lists the public names. Each is imported on first use, so that `--help` and the
Snakefile do not need numpy. All submodules are private.
"""

from importlib.util import find_spec as _find_spec

__version__ = "0.3.0"


def __getattr__(name: str) -> object:
    # The workflow's environments have no lazy_loader. Raise AttributeError there, not ImportError,
    # because pickle searches every imported module for a name and expects only AttributeError.
    if not _find_spec("lazy_loader"):
        raise AttributeError(f"countbridge.{name} needs lazy_loader; install countbridge with pip")
    import lazy_loader

    load, _, names = lazy_loader.attach_stub(__name__, __file__)
    globals()[name] = value = names if name == "__all__" else load(name)
    return value


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
