"""The names of the studies' tables and figures. The Snakefile imports this."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

# Columns in which `NA` or `1` is a name
USERS_TEXT = ("word", "top_words", "group", "benchmark", "target")

ERROR_TABLES = (
    "rmse",
    "rmse_unit",
    "further_rmse",
    "tuning",
    "tuning_past_grid",
    "hyperparameters",
    "penalties",
)
_UNSEEN_TABLES = ("pos", "pos_anova", "outliers", "paired")
OTHER_SOLVERS = ("exact", "unit")
# What the other solvers give, each by the name of the table that has the same for SGD
SOLVER_TABLES = {
    "solver_paired": "further_paired",
    "solver_pos_anova": "further_pos_anova",
    "solver_polysemy": "polysemy",
}
WORD_TABLES = (
    *("corpus", "words", "word_profile", "polysemy", "ranks", "pos_effect"),
    *_UNSEEN_TABLES,
    *(f"further_{name}" for name in _UNSEEN_TABLES),
    *SOLVER_TABLES,
)
GROUP_TABLES = ("group_tests", "group_rows", "group_effect", "group_components")
# All that the first study makes for each seed, but for the claims, which are judged by these.
MAPPING_TABLES = (
    *ERROR_TABLES,
    *WORD_TABLES,
    *GROUP_TABLES,
    "benchmarks",
    "curves",
    "availability",
    "coverage",
)


FIGURE_FORMATS = ("png", "svg", "pdf")
# In Snakemake's own report, by kind of figure. workflow/report/ has each kind's caption.
FIGURE_CATEGORIES = {
    "relative_errors": "How well each map predicts",
    "r2": "How well each map predicts",
    "test_errors": "How well each map predicts",
    "similarity": "Benchmark scores",
    "analogy": "Benchmark scores",
    "fig1_words": "Words",
    "groups": "Words",
    "components": "Words",
    "levy": "Hyperparameters",
    "beyond": "Past the linear map",
    "sweep": "The sweep",
}
FIRST_GROUP_FIGURE = 8
RELATIVE_FIGURE = "relative_errors"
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

_CURVE_TARGETS = ("cbow", "sgns", "glove")
_FIRST_CURVE_FIGURE = {"similarity": 2, "analogy": 5}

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


BEYOND_METHODS = ("linear", "nonlinear", "local", "shared")
REPLICATE = "twin"  # in place of a method: the same target, trained with another seed
BEST = "best"  # in place of a source
ALL_FACTORS = "all"

BEYOND_TABLES = ("beyond", "beyond_ceiling", "beyond_paired", "beyond_words", "beyond_factors")
BEYOND_LATEX = ("beyond_scores", "beyond_paired", "beyond_factors")
BEYOND_FIGURE = "beyond_maps"

SHARED = "shared"  # in place of a split: the held-out words that all runs have
SWEEP_TABLES = ("sweep", "sweep_claims", "sweep_scores", "sweep_runs")


def curve_number(kind: str, target: str) -> int | None:
    """The paper's number for the figure, if it has that figure."""
    if target not in _CURVE_TARGETS:
        return None
    return _FIRST_CURVE_FIGURE[kind] + _CURVE_TARGETS.index(target)


def curve_figure(kind: str, target: str) -> str:
    """The stem of the figure of one target's "similarity" or "analogy" scores."""
    number = curve_number(kind, target)
    return f"fig{number}_{kind}_{target}" if number else f"{kind}_{target}"


def group_figure(position: int) -> str:
    """The stem of the figure for this entry of `group_figures`, from 0."""
    return f"fig{FIRST_GROUP_FIGURE + position}_groups"


def figure_names(targets: Iterable[str], group_figures: int) -> list[str]:
    """The stems of the first study's figures, for these targets and so many pairs of groups."""
    curves = [curve_figure(kind, target) for target in targets for kind in _FIRST_CURVE_FIGURE]
    groups = [*map(group_figure, range(group_figures)), COMPONENT_FIGURE]
    return [RELATIVE_FIGURE, R2_FIGURE, ERROR_HEATMAP, WORD_FIGURE, *curves, *groups]


def sweep_figure(key: str) -> str:
    """The stem of a swept key's figure."""
    return f"sweep_{key.replace('.', '_')}"


def figure_kind(name: str) -> str | None:
    """The key of FIGURE_CATEGORIES for the stem of a figure. None if it is not one of ours."""
    kinds = (kind for kind in FIGURE_CATEGORIES if re.match(rf"(fig\d+_)?{kind}(_|$)", name))
    return next(kinds, None)


@dataclass(frozen=True)
class Setup:
    """The settings that the report names, and that no table holds."""

    corpus: str | None  # the name of a built-in corpus
    dimensions: int
    window: int
    group_figures: Sequence[Sequence[str]]


@dataclass(frozen=True)
class SweptRun:
    """One run of a sweep, and where its results lie."""

    name: str
    values: Mapping[str, str]  # by swept key
    tables: str  # the folder
    errors: Mapping[tuple[int, str, str], str]  # by seed, source and target

    def table(self, name: str) -> str:
        """The path of one of its tables."""
        return f"{self.tables}/{name}.tsv"
