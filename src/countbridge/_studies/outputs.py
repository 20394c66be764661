"""Names of the tables and figures that the studies write, shared with the Snakemake rules.

The Bollegala study's names come first, then those of the Levy study, the `beyond` study and the
sweep. The Bollegala study fits maps from count matrices (sources) to embeddings (targets). Its
figures are numbered as in the paper, Bollegala et al. (2017).
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

# Columns of user-supplied names. They are read as strings, so that `NA` and `1` stay text.
STRING_COLUMNS = ("word", "top_words", "group", "benchmark", "target")

# Tables with the prefix `further_` describe the further test set. This is a second sample of
# unseen words, which has no words in common with the paper's small test set.
ERROR_TABLES = (
    "rmse",
    "rmse_unit",
    "further_rmse",
    "tuning",
    "tuning_past_grid",  # trials with L2 penalties outside the tuning grid
    "hyperparameters",
    "penalties",
)
# Tables that are written once for the paper's test set, and once for the further test set.
_TEST_SET_TABLES = ("pos", "pos_anova", "outliers", "paired")
# The alternatives to the paper's SGD: exact ridge regression, and ridge regression on L2-normalised
# (unit) rows.
ALTERNATIVE_SOLVERS = ("exact", "unit")
# Table for the alternative solvers -> the corresponding table for SGD.
SOLVER_TABLES = {
    "solver_paired": "further_paired",
    "solver_pos_anova": "further_pos_anova",
    "solver_polysemy": "polysemy",
}
WORD_TABLES = (
    *("corpus", "words", "word_profile", "polysemy", "ranks", "pos_effect"),
    *_TEST_SET_TABLES,
    *(f"further_{name}" for name in _TEST_SET_TABLES),
    *SOLVER_TABLES,
)
# A group is a list of related words, given in the config.
GROUP_TABLES = ("group_tests", "group_rows", "group_effect", "group_components")
# The tables that the Bollegala study writes for each seed. claims.tsv is not listed, because it is
# derived from these tables.
BOLLEGALA_TABLES = (
    *ERROR_TABLES,
    *WORD_TABLES,
    *GROUP_TABLES,
    "benchmarks",
    "curves",
    "availability",
    "coverage",
)


FIGURE_FORMATS = ("png", "svg", "pdf")
# The category of each kind of figure in `snakemake --report`. Captions are in workflow/report/.
FIGURE_CATEGORIES = {
    "relative_errors": "Prediction error",
    "r2": "Prediction error",
    "test_errors": "Prediction error",
    "similarity": "Benchmark scores",
    "analogy": "Benchmark scores",
    "fig1_words": "Word-level analysis",
    "groups": "Word-level analysis",
    "components": "Word-level analysis",
    "levy": "Hyperparameters",
    "beyond": "Beyond the linear map",
    "sweep": "Parameter sweep",
}
FIRST_GROUP_FIGURE_NUMBER = 8
RELATIVE_ERROR_FIGURE = "relative_errors"
R2_FIGURE = "r2"
ERROR_HEATMAP = "test_errors"
WORD_FIGURE = "fig1_words"
COMPONENT_FIGURE = "components"
LATEX_TABLES = (
    "table1_hyperparameters",
    "table2_rmse",
    "table3_pos",
    "coverage",
    "baselines",
    "further_pos",
    "outliers",
    "unit_rows",
    "paired_sources",
    "paired_methods",
    "polysemy",
    "ranks",
    "benchmarks",
    "groups",
    "claims",
)

_TARGETS_IN_FIGURE_ORDER = ("cbow", "sgns", "glove")
_FIRST_CURVE_FIGURE_NUMBERS = {"similarity": 2, "analogy": 5}

LEVY_FIGURE = "levy_effects"
LEVY_SCORE_TABLES = ("levy", "levy_best", "levy_effects", "levy_eig", "levy_corpus", "levy_cases")
LEVY_MAP_TABLES = ("levy_maps", "levy_sources", "levy_shift")
LEVY_TABLES = (*LEVY_SCORE_TABLES, *LEVY_MAP_TABLES)
LEVY_LATEX = (
    "levy_similarity",
    "levy_relatedness",
    "levy_analogies",
    "levy_coverage",
    "levy_choices",
    "levy_eig",
    "levy_corpus",
    *LEVY_MAP_TABLES,
)


# The `beyond` study compares the linear map with other ways to predict a target.
BEYOND_METHODS = ("linear", "nonlinear", "local", "shared")
# In the column `method`: the predictor is a second copy of the target, trained with another seed.
RETRAINED_TARGET = "twin"
# In the column `source`: the source with the lowest validation error.
BEST_SOURCE = "best"
# In the column `factor`: all the factors that may explain a word's error, taken together.
ALL_FACTORS = "all"

BEYOND_TABLES = ("beyond", "beyond_ceiling", "beyond_paired", "beyond_words", "beyond_factors")
BEYOND_LATEX = ("beyond_scores", "beyond_paired", "beyond_factors")
BEYOND_FIGURE = "beyond_maps"

# In the column `split`: the words that are in a test set (the paper's or the further one) in
# every run of a parameter sweep.
SHARED_SPLIT = "shared"
SWEEP_TABLES = ("sweep", "sweep_claims", "sweep_scores", "sweep_runs")


def curve_figure_number(kind: str, target: str) -> int | None:
    """Return a learning-curve figure's number in the paper, or None if the paper omits it."""
    if target not in _TARGETS_IN_FIGURE_ORDER:
        return None
    return _FIRST_CURVE_FIGURE_NUMBERS[kind] + _TARGETS_IN_FIGURE_ORDER.index(target)


def curve_figure_name(kind: str, target: str) -> str:
    """Return the file stem of a target's learning curves. `kind` is "similarity" or "analogy"."""
    number = curve_figure_number(kind, target)
    return f"fig{number}_{kind}_{target}" if number else f"{kind}_{target}"


def group_figure_name(position: int) -> str:
    """Return the file stem for an entry of the config's `group_figures`, counting from 0."""
    return f"fig{FIRST_GROUP_FIGURE_NUMBER + position}_groups"


def figure_names(targets: Iterable[str], n_group_figures: int) -> list[str]:
    """Return the file stems of all figures of the Bollegala study."""
    curves = [
        curve_figure_name(kind, target)
        for target in targets
        for kind in _FIRST_CURVE_FIGURE_NUMBERS
    ]
    groups = [*map(group_figure_name, range(n_group_figures)), COMPONENT_FIGURE]
    return [RELATIVE_ERROR_FIGURE, R2_FIGURE, ERROR_HEATMAP, WORD_FIGURE, *curves, *groups]


def sweep_figure_name(key: str) -> str:
    """Return the file stem of the figure for a swept config key."""
    return f"sweep_{key.replace('.', '_')}"


def figure_kind(name: str) -> str | None:
    """Return the `FIGURE_CATEGORIES` key for a figure's file stem, or None if it is unknown."""
    kinds = (kind for kind in FIGURE_CATEGORIES if re.match(rf"(fig\d+_)?{kind}(_|$)", name))
    return next(kinds, None)


@dataclass(frozen=True)
class ReportSettings:
    """Run settings that the report mentions but that are not stored in any table."""

    corpus: str | None  # name of the built-in corpus, or None for a user's corpus
    dimensions: int
    window: int
    group_figures: Sequence[Sequence[str]]


@dataclass(frozen=True)
class SweepRunResults:
    """One run of a parameter sweep, with the paths to its results."""

    name: str
    values: Mapping[str, str]  # this run's value of each swept config key
    tables: str  # path to the tables folder
    errors: Mapping[tuple[int, str, str], str]  # path to errors.tsv for each (seed, source, target)

    def table_path(self, name: str) -> str:
        """Return the path to the run's table of that name."""
        return f"{self.tables}/{name}.tsv"
