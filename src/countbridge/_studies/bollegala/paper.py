"""Settings, results and notation published by Bollegala, Hayashi and Kawarabayashi (2017).

The paper fits a linear map for each pair of a source (a weighted count matrix) and a target (a
trained embedding).
"""

from collections.abc import Iterable
from typing import get_args

from countbridge._counting.spec import Weighting
from countbridge._training.spec import Model

# The paper's sources and targets. The workflow supports more: see `Weighting` and `Model`.
SOURCES = ("raw", "log", "ppmi")
TARGETS = ("sgns", "cbow", "glove")
PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb")

N_TOKENS = 2_000_000_000
VOCAB_SIZE = 434_804
# The paper reports that each of the 100,000 most frequent words has its true vector among the 100
# nearest neighbours of its predicted vector.
N_FREQUENT_WORDS = 100_000
MIN_COUNT = 20
WINDOW = 5
DIMENSIONS = 300
N_TEST_WORDS = 300  # the validation set has the same size
MAX_TEST_FREQUENCY_RANK = 30_000  # test words are sampled from the words up to this rank
# The paper reports that, after 512 SGD passes, the predicted vectors score as well as the trained
# vectors on word similarity.
MAX_PASSES = 512

# The (benchmark, metric) combinations in the paper's figures.
SIMILARITY = tuple((name, "spearman") for name in ("rg", "mc", "rw", "scws", "simlex", "ws", "men"))
ANALOGY = (
    ("google_semantic", "cosmul"),
    ("google_syntactic", "cosmul"),
    ("google", "cosmul"),
    ("semeval", "maxdiff"),
)

# Table 1: the selected L2 penalty λ and number of passes.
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

# Table 2: RMSE for each (method, split) in `ERROR_COLUMNS`. "sgd" is the fitted map, and "rand" is
# a random projection.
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

# The map's test RMSE divided by that of the random projection. Our own relative errors (the column
# `relative` of rmse.tsv) divide by the RMSE of predicting the zero vector instead. The two ratios
# are comparable, because randomly projecting normalised counts gives the same error as predicting
# the zero vector.
RELATIVE_ERRORS = {pair: errors[0] / errors[2] for pair, errors in ERRORS.items()}

# Table 3: test RMSE for each entry of `PARTS_OF_SPEECH`.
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

Pair = tuple[str, str]  # (source, target)


def format_name(name: str) -> str:
    """Return the display name of a source or target. A user-supplied name is returned as it is."""
    if name == "glove":
        return "GloVe"
    return name.upper() if name in (*get_args(Weighting), *get_args(Model)) else name


def format_pair(source: str, target: str) -> str:
    """Return the display name of a pair, such as `LOG → GloVe`."""
    return f"{format_name(source)} → {format_name(target)}"


def sort_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """Deduplicate pairs and sort them as in the paper's tables, with unlisted names last."""

    def sort_key(name: str, paper_order: tuple[str, ...]) -> tuple[int, str]:
        return (paper_order.index(name) if name in paper_order else len(paper_order), name)

    return sorted(
        set(pairs), key=lambda pair: (sort_key(pair[1], TARGETS), sort_key(pair[0], SOURCES))
    )


def primary_pair(pairs: Iterable[Pair]) -> Pair:
    """Return the pair to show in the per-word figures: LOG → GloVe if available, as in Figure 1.

    The source is chosen first, preferring LOG and using RAW only as a last resort. The target is
    then GloVe if that source is paired with it.
    """
    return min(
        sort_pairs(pairs), key=lambda pair: (pair[0] != "log", pair[0] == "raw", pair[1] != "glove")
    )
