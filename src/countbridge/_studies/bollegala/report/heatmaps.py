"""The heatmap of test errors, and those of rows of C (Figures 8 and 9)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns

from countbridge._report.numbers import fixed
from countbridge._report.style import (
    DIVERGING,
    INK,
    Images,
    drawing,
    empty_figure,
    label,
    rendered_formats,
)
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.study import Study, where

_CLIPPED_QUANTILE = 0.99
_MOST_LABELLED_ROWS = 200


def draw_errors(study: Study) -> Images:
    """Each pair's test error, coloured by its R²."""
    tables = {"Rows as they are, as in the paper": study.rmse, "Unit-length rows": study.rmse_unit}
    with drawing(9, 1.2 + 0.7 * max(len(study.sources), 2)) as figure:
        panels = figure.subplots(1, 2)
        for axes, (heading, table) in zip(panels, tables.items(), strict=True):
            tests = where(table, method="sgd", split="test")
            errors, r2 = (
                tests.pivot(index="source", columns="target", values=column)
                .loc[study.sources, study.targets]
                .rename(index=title, columns=title)
                for column in ("rmse_per_dim", "r2")
            )
            text = errors.map(fixed) + r2.map(lambda value: f"\nR² {fixed(value, 2)}")
            sns.heatmap(
                r2.fillna(0),
                annot=text,
                fmt="",
                cmap="RdBu",
                vmin=-1,
                vmax=1,
                linewidths=2,
                cbar=False,
                ax=axes,
            )
            axes.set(title=heading, xlabel="target", ylabel="source")
            axes.tick_params(length=0, labelrotation=0)
        figure.colorbar(
            panels[0].collections[0], ax=panels, label="R² against the mean vector", extend="min"
        )
        figure.suptitle("Test RMSE per dimension", fontweight="bold")
        return rendered_formats(figure)


def draw_groups(cells: pd.DataFrame, names: Sequence[str]) -> Images:
    """The rows of C for two groups of words. `cells` is part of group_rows.tsv."""
    if cells.empty:
        return empty_figure(f"No word of {' or '.join(map(label, names))} is in the vocabulary.")
    groups = {name: where(cells, group=name) for name in cells["group"].unique()}
    heights = [min(rows["word"].nunique(), _MOST_LABELLED_ROWS) for rows in groups.values()]
    limit = cells["unit_weight"].abs().quantile(_CLIPPED_QUANTILE) or 1
    with drawing(10, 1.6 + 0.17 * max(sum(heights), 6)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)
        for [axes], (name, rows) in zip(panels, groups.items(), strict=True):
            words = rows["word"].unique()
            weights = rows.pivot(index="word", columns="position", values="unit_weight").loc[words]
            image = axes.imshow(
                weights,
                cmap=DIVERGING,
                vmin=-limit,
                vmax=limit,
                aspect="auto",
                interpolation="none",
            )
            shown = np.arange(0, len(words), -(-len(words) // _MOST_LABELLED_ROWS))
            axes.set_yticks(shown, [label(word) for word in words[shown]])
            axes.set_ylabel(label(name), fontweight="bold", color=INK)
            axes.tick_params(axis="y", length=0)
            axes.spines[:].set_visible(False)
        first, second = map(label, names)
        panels[-1, 0].set_xlabel(f"target dimensions, from those of {first} to those of {second}")
        panels[0, 0].set_title(f"Rows of C, {pair_title(*cells[['source', 'target']].iloc[0])}")
        figure.align_ylabels()
        figure.colorbar(image, ax=panels, label="weight, in a row of unit length", extend="both")
        return rendered_formats(figure)
