"""Names of the first study's tables and figures. The Snakefile imports this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from countbridge._studies.pooling_spec import Pooling

ERROR_TABLES = (
    "rmse",
    "rmse_unit",
    "further_rmse",
    "tuning",
    "tuning_past_grid",
    "hyperparameters",
)
_UNSEEN_TABLES = ("pos", "pos_anova", "outliers", "paired")
WORD_TABLES = (
    *("corpus", "words", "word_profile", "polysemy", "ranks"),
    *_UNSEEN_TABLES,
    *(f"further_{name}" for name in _UNSEEN_TABLES),
)
GROUP_TABLES = ("group_tests", "group_rows")
STUDY_TABLES = (
    *(*ERROR_TABLES, *WORD_TABLES, *GROUP_TABLES),
    *("benchmarks", "availability", "coverage"),
)

_RMSE = "rmse rmse_low rmse_high"
_ERRORS = Pooling("source target method split", (_RMSE,), "rmse_per_dim r2", nonnegative=True)
_OF_UNSEEN_WORDS = {
    "pos": Pooling("source target pos", (_RMSE,), "rmse_per_dim", nonnegative=True, fresh=True),
    "pos_anova": Pooling(
        "source target",
        ("eta2 eta2_low eta2_high",),
        "f",
        greatest="p p_holm",
        nonnegative=True,
        fresh=True,
    ),
    "paired": Pooling(
        "target source method rival_source rival_method",
        ("difference low high", "log_ratio log_ratio_low log_ratio_high p"),
        fresh=True,
    ),
}
# With several seeds, a table that is not listed here is the first seed's.
POOLINGS = {
    **dict.fromkeys(("rmse", "rmse_unit"), _ERRORS),
    **_OF_UNSEEN_WORDS,
    **{f"further_{name}": pooling for name, pooling in _OF_UNSEEN_WORDS.items()},
    "further_rmse": replace(_ERRORS, fresh=True),
    "polysemy": Pooling("source target split", ("rho low high",)),
    "ranks": Pooling("source target split band", averaged="median_rank top1 top100"),
    "group_tests": Pooling("source target group", (), "cosine chance chance_high", greatest="p"),
    "benchmarks": Pooling(
        "source target setting benchmark metric",
        ("score low high", "delta delta_low delta_high p"),
        tiebreak="passes",
    ),
}

FIRST_GROUP_FIGURE = 8
ERROR_HEATMAP = "test_errors"
WORD_FIGURE = "fig1_words"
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
