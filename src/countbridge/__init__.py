"""Linear maps from count vectors to word embeddings.

``__init__.pyi`` lists the public names. Each is imported on first use, so that `--help` and the
Snakefile need no numpy. Every submodule is private.
"""

__version__ = "0.3.0"


def __getattr__(name: str) -> object:
    if name.startswith("_") and name != "__all__":  # such as a submodule that is being imported
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import lazy_loader  # only now, since Snakemake's own Python lacks it

    load, _, names = lazy_loader.attach_stub(__name__, __file__)
    globals()[name] = value = names if name == "__all__" else load(name)
    return value


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
