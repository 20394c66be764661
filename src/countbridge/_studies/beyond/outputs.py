"""The names in the study's outputs. The Snakefile imports this."""

from countbridge._studies.pooling_spec import Pooling

METHODS = ("linear", "nonlinear", "local", "shared")
TWIN = "twin"  # in place of a method: the same target, trained with another seed
BEST = "best"  # in place of a source
ALL_FACTORS = "all"

TABLES = ("beyond", "beyond_ceiling", "beyond_paired", "beyond_words", "beyond_factors")
LATEX_TABLES = ("beyond_scores", "beyond_paired", "beyond_factors")

# With several seeds, a table that is not listed here is the first seed's.
POOLINGS = {
    "beyond": Pooling("source target method split", averaged="rmse r2 mrr"),
    "beyond_ceiling": Pooling("target split", averaged="rmse r2 mrr"),
    "beyond_paired": Pooling("target source method", ("cut low high",), "r2 rival_r2", fresh=True),
    "beyond_factors": Pooling(
        "target factor",
        ("alone alone_low alone_high", "added added_low added_high"),
        nonnegative=True,
        fresh=True,
    ),
}
