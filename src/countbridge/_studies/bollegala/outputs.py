"""Names of the first study's tables and figures. The Snakefile imports this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

ERROR_TABLES = ("rmse", "rmse_unit", "tuning", "hyperparameters")
WORD_TABLES = (
    "corpus",
    "words",
    "word_profile",
    "pos",
    "pos_anova",
    "polysemy",
    "ranks",
    "outliers",
    "paired",
)
GROUP_TABLES = ("group_tests", "group_rows")
STUDY_TABLES = (*ERROR_TABLES, "benchmarks", "availability", *WORD_TABLES, *GROUP_TABLES)

FIRST_GROUP_FIGURE = 8
ERROR_HEATMAP = "test_errors"
WORD_FIGURE = "fig1_words"
LATEX_TABLES = (
    "table1_hyperparameters",
    "table2_rmse",
    "table3_pos",
    "baselines",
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
    """The stems of all figures."""
    curves = [curve_figure(kind, target) for target in targets for kind in _FIRST_CURVE_FIGURE]
    return [ERROR_HEATMAP, WORD_FIGURE, *curves, *map(group_figure, range(group_figures))]


@dataclass(frozen=True)
class Setup:
    """The settings that the report names, and that no table holds."""

    corpus: str | None  # the name of a built-in corpus
    dimensions: int
    window: int
    group_figures: Sequence[Sequence[str]]
