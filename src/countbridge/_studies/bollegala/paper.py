"""What Bollegala, Hayashi and Kawarabayashi (2017) published, and their names for things."""

from collections.abc import Iterable
from typing import get_args

from countbridge._counting.spec import Weighting
from countbridge._training.spec import Model

# The paper's own. `Weighting` and `Model` list what this workflow can run.
SOURCES = ("raw", "log", "ppmi")
TARGETS = ("sgns", "cbow", "glove")
PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb")

TOKENS = 2_000_000_000
WORDS = 434_804
FREQUENT_WORDS = 100_000
MIN_COUNT = 20
WINDOW = 5
DIMENSIONS = 300
HELD_OUT_WORDS = 300  # for validation, and as many for testing
TEST_RANKS = 30_000
PASSES = 512  # the checkpoint by which scores are said to reach the original's

SIMILARITY = tuple((name, "spearman") for name in ("rg", "mc", "rw", "scws", "simlex", "ws", "men"))
ANALOGY = (
    ("google_semantic", "cosmul"),
    ("google_syntactic", "cosmul"),
    ("google", "cosmul"),
    ("semeval", "maxdiff"),
)

# Table 1: λ and passes.
HYPERPARAMETERS = {
    ("raw", "sgns"): (1e-4, 2),
    ("log", "sgns"): (1e-4, 64),
    ("ppmi", "sgns"): (1e-4, 16),
    ("raw", "cbow"): (1e-4, 16),
    ("log", "cbow"): (1e-5, 64),
    ("ppmi", "cbow"): (1e-4, 16),
    ("raw", "glove"): (1e-5, 1),
    ("log", "glove"): (1e-5, 32),
    ("ppmi", "glove"): (1e-2, 16),
}

# Table 2, in the order of ERROR_COLUMNS.
ERROR_COLUMNS = (("sgd", "test"), ("sgd", "train"), ("rand", "test"), ("rand", "train"))
ERRORS = {
    ("raw", "sgns"): (0.200, 0.111, 0.230, 0.147),
    ("log", "sgns"): (0.151, 0.095, 0.230, 0.147),
    ("ppmi", "sgns"): (0.152, 0.090, 0.231, 0.147),
    ("raw", "cbow"): (0.151, 0.072, 0.169, 0.096),
    ("log", "cbow"): (0.127, 0.060, 0.168, 0.096),
    ("ppmi", "cbow"): (0.130, 0.065, 0.169, 0.096),
    ("raw", "glove"): (0.332, 0.206, 0.358, 0.228),
    ("log", "glove"): (0.241, 0.178, 0.359, 0.228),
    ("ppmi", "glove"): (0.345, 0.218, 0.358, 0.228),
}

# Its map's test RMSE over Rand's, which is that of the zero vector if Rand is normalised
RELATIVE_ERRORS = {pair: errors[0] / errors[2] for pair, errors in ERRORS.items()}

# Table 3, in the order of PARTS_OF_SPEECH.
ERRORS_BY_POS = {
    ("raw", "sgns"): (0.196, 0.187, 0.203, 0.179),
    ("log", "sgns"): (0.151, 0.146, 0.156, 0.156),
    ("ppmi", "sgns"): (0.152, 0.144, 0.152, 0.125),
    ("raw", "cbow"): (0.146, 0.139, 0.150, 0.136),
    ("log", "cbow"): (0.131, 0.131, 0.131, 0.145),
    ("ppmi", "cbow"): (0.127, 0.119, 0.127, 0.113),
    ("raw", "glove"): (0.333, 0.343, 0.354, 0.396),
    ("log", "glove"): (0.250, 0.259, 0.255, 0.301),
    ("ppmi", "glove"): (0.346, 0.339, 0.350, 0.337),
}

Pair = tuple[str, str]  # source, target


def title(name: str) -> str:
    """A source or a target as the paper prints it. A user's file keeps its own name."""
    if name == "glove":
        return "GloVe"
    return name.upper() if name in (*get_args(Weighting), *get_args(Model)) else name


def pair_title(source: str, target: str) -> str:
    """A pair as the report names it, such as `LOG → GloVe`."""
    return f"{title(source)} → {title(target)}"


def in_order(pairs: Iterable[Pair]) -> list[Pair]:
    """Distinct pairs as the paper's tables list them, with any that it lacks at the end."""

    def place(name: str, known: tuple[str, ...]) -> tuple[int, str]:
        return (known.index(name) if name in known else len(known), name)

    return sorted(set(pairs), key=lambda pair: (place(pair[1], TARGETS), place(pair[0], SOURCES)))


def featured_pair(pairs: Iterable[Pair]) -> Pair:
    """LOG to GloVe, as in Figure 1, or the nearest to it in a run of fewer pairs."""
    return min(
        in_order(pairs), key=lambda pair: (pair[0] != "log", pair[0] == "raw", pair[1] != "glove")
    )
