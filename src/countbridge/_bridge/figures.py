"""The figures of a map, of the vectors that it has induced, and of its explanations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._report import style
from countbridge._report.style import Figure

_MAX_LABELS = 12
_MAX_ROWS, _MAX_DIMENSIONS = 60, 30


def draw_quality(quality: pd.DataFrame) -> Figure:
    """Held-out words' cosines and ranks, by the occurrences that were shown."""
    with style.drawing(7, 2.8) as figure:
        cosines, ranks = figure.subplots(1, 2)
        steps = range(len(quality))
        cosines.plot(steps, quality["cosine"], "o-", label="induced vector")
        cosines.plot(steps, quality["cosine_of_mean"], "--", color=style.GREY, label="mean vector")
        cosines.set_ylabel("cosine with the true vector")
        cosines.legend()
        ranks.plot(steps, quality["mrr"], "o-")
        ranks.set(ylabel="mean reciprocal rank of the true word", ylim=(0, 1))
        for axes in cosines, ranks:
            axes.set_xticks(steps, quality["occurrences"])
            axes.set_xlabel("occurrences of a held-out word")
            axes.grid(axis="y")
    return figure


def draw_induced(table: pd.DataFrame) -> Figure:
    """Each new word's expected cosine against its occurrences. A few words are named."""
    rows = table.dropna(subset="expected_cosine")
    with style.drawing(5, 3.4) as figure:
        axes = figure.subplots()
        if rows.empty:
            style.say_empty(axes, "No word has an expected cosine.")
            return figure
        is_few = len(rows) <= _MAX_LABELS
        axes.plot(rows["occurrences"], rows["expected_cosine"], "o", alpha=1 if is_few else 0.3)
        for row in rows.itertuples() if is_few else ():
            place = row.occurrences, row.expected_cosine
            axes.annotate(style.label(row.word), place, (4, 3), textcoords="offset points")
        style.log_axis(axes, "x", base=2)
        axes.set(xlabel="occurrences", ylabel="expected cosine with the true vector")
        axes.margins(0.12)
    return figure


def draw_heatmap(
    title: str,
    labels: Sequence[str],
    vectors: NDArray[Any],
    dimensions: NDArray[Any],
    suffix: str,
    are_loadings: bool = False,
) -> bytes:
    """A row for each label's vector, over the first of `dimensions`, which may be components."""
    labels, dimensions = labels[:_MAX_ROWS], dimensions[:_MAX_DIMENSIONS]
    cells = vectors[: len(labels), dimensions]
    with style.drawing(9, 1.6 + 0.22 * len(labels)) as figure:
        axes = figure.subplots()
        axes.set_title(title[:100])
        if not cells.any():
            style.say_empty(axes, "Every value is zero.")
            return style.rendered(figure, suffix)
        # A few summary rows would otherwise wash out all the others.
        quantile = 1 if are_loadings or len(labels) == 1 else 0.9
        limit = float(np.quantile(np.abs(cells[cells != 0]), quantile))
        image = axes.imshow(cells, cmap=style.DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
        axes.set_xticks(range(len(dimensions)), [str(number) for number in dimensions], fontsize=7)
        axes.set_yticks(range(len(labels)), [style.label(word) for word in labels])
        axes.set_xlabel("component" if are_loadings else "dimension")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        name = "loading" if are_loadings else "effect"
        figure.colorbar(
            image, ax=axes, extend="both", label=name, pad=0.02, aspect=max(20, len(labels))
        )
        return style.rendered(figure, suffix)
