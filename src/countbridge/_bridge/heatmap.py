"""The heatmap of an explanation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._report.style import DIVERGING, drawing, label, rendered, say_empty

_MOST_ROWS, _MOST_DIMENSIONS = 60, 30


def draw_heatmap(
    title: str, labels: Sequence[str], vectors: NDArray[Any], dimensions: NDArray[Any], suffix: str
) -> bytes:
    """A row for each label's vector, over the first of `dimensions`."""
    labels, dimensions = labels[:_MOST_ROWS], dimensions[:_MOST_DIMENSIONS]
    cells = vectors[: len(labels), dimensions]
    with drawing(9, 1.6 + 0.22 * len(labels)) as figure:
        axes = figure.subplots()
        axes.set_title(title[:100])
        if not cells.any():
            say_empty(axes, "Every value is zero.")
            return rendered(figure, suffix)
        # A few summary rows would otherwise wash out all the others.
        limit = float(np.quantile(np.abs(cells[cells != 0]), 0.9 if len(labels) > 1 else 1))
        image = axes.imshow(cells, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
        axes.set_xticks(range(len(dimensions)), [str(number) for number in dimensions], fontsize=7)
        axes.set_yticks(range(len(labels)), [label(word) for word in labels])
        axes.set_xlabel("dimension")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        figure.colorbar(image, ax=axes, extend="both", label="effect", pad=0.02)
        return rendered(figure, suffix)
