"""How the second study's methods, settings and benchmarks are named on the page."""

import re

METHODS = {"ppmi": "PPMI", "svd": "SVD", "sgns": "SGNS", "glove": "GloVe"}

_BENCHMARKS = {
    "ws_sim": "WS Sim",
    "ws_rel": "WS Rel",
    "men": "MEN",
    "mturk": "MTurk",
    "rw": "Rare Words",
    "simlex": "SimLex",
    "google": "Google",
    "msr": "MSR",
}
_RULES = {"cosadd": " Add", "cosmul": " Mul"}


def measure_label(benchmark: str, metric: str) -> str:
    """Such as `Google Mul`."""
    return _BENCHMARKS[benchmark] + _RULES.get(metric, "")


def target_label(target: str) -> str:
    """The first study's targets have bare names, and the second's are names of settings."""
    if own := re.fullmatch(r"sgns-(?:baseline|neg_(\d+))", target):
        return f"SGNS, neg={own[1] or 5}"
    return (METHODS | {"cbow": "CBOW"}).get(target, target)
