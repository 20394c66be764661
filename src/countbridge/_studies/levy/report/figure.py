"""The effect of each hyperparameter, varied alone."""

from typing import Any

import pandas as pd

from countbridge._report.style import (
    COLOURS,
    GREY,
    MARKERS,
    Images,
    drawing,
    rendered_formats,
    say_empty,
)
from countbridge._studies.levy.report.labels import METHODS
from countbridge._studies.levy.setting import VALUES

_COLUMNS = 3


def effects_figure(effects: pd.DataFrame) -> Images:
    """A panel for each hyperparameter. All but nrm, which can dwarf the rest, share a scale."""
    averages = effects[effects["benchmark"] == "average"]
    names = [name for name in VALUES if name in set(averages["hyperparameter"])]
    rows = max(1, -(-len(names) // _COLUMNS))
    with drawing(8.5, 0.6 + 2.1 * rows) as figure:
        if not names:
            say_empty(figure.subplots(), "No hyperparameter was scored on a benchmark.")
            return rendered_formats(figure)
        handles: dict[str, Any] = {}
        first = None
        for position, name in enumerate(names):
            shared = None if name == "nrm" else first
            axes = figure.add_subplot(rows, min(_COLUMNS, len(names)), position + 1, sharey=shared)
            first = first or axes
            handles |= _panel(axes, averages[averages["hyperparameter"] == name])
            axes.set_xlabel({"wc": "w+c", "nrm": "nrm (own scale)"}.get(name, name))
        labels = [label for label in METHODS.values() if label in handles]
        figure.legend(
            [handles[each] for each in labels], labels, loc="outside upper center", ncols=4
        )
        figure.supylabel("Change in average score from the baseline", fontsize="medium")
        return rendered_formats(figure)


def _panel(axes: Any, effects: pd.DataFrame) -> dict[str, Any]:
    values = sorted({*effects["value"], *effects["baseline"]}, key=_natural)
    axes.axhline(0, color=GREY, linewidth=0.8)
    handles = {}
    for index, (method, label) in enumerate(METHODS.items()):
        rows = effects[effects["method"] == method]
        if rows.empty:
            continue
        offset = 0.15 * (index - 1.5)
        style = {"color": COLOURS[index], "marker": MARKERS[index], "linestyle": ""}
        places = [values.index(value) + offset for value in rows["value"]]
        axes.vlines(places, rows["low"], rows["high"], color=COLOURS[index], linewidth=1.2)
        [handles[label]] = axes.plot(places, rows["change"], **style)
        axes.plot(values.index(rows["baseline"].iloc[0]) + offset, 0, mfc="white", **style)
    axes.set_xticks(range(len(values)), values)
    axes.set_xlim(-0.5, len(values) - 0.5)
    axes.grid(axis="y")
    return handles


def _natural(value: str) -> float:
    order = ("none", "with", "dirty", "clean", "w", "w+c", "row", "col", "both")
    return order.index(value) if value in order else float(value)
