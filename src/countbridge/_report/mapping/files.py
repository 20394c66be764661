"""Names of the first study's figures and LaTeX tables. The Snakefile imports this."""

from collections.abc import Iterable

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
    number = curve_number(kind, target)
    return f"fig{number}_{kind}_{target}" if number else f"{kind}_{target}"


def group_figure(position: int) -> str:
    return f"fig{FIRST_GROUP_FIGURE + position}_groups"


def figure_names(targets: Iterable[str], group_figures: int) -> list[str]:
    curves = [curve_figure(kind, target) for target in targets for kind in _FIRST_CURVE_FIGURE]
    return [ERROR_HEATMAP, WORD_FIGURE, *curves, *map(group_figure, range(group_figures))]
