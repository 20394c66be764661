"""One swept key's figure: R², the shortfall on benchmarks, and the verdicts, at each value."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from countbridge._report.numbers import rough
from countbridge._report.style import (
    BLUE,
    DASHES,
    GREY,
    INK,
    VERMILION,
    Images,
    column_drawing,
    label,
    rendered_formats,
    say_empty,
    series_style,
)
from countbridge._studies.bollegala.figures import LOWEST_R2
from countbridge._studies.bollegala.paper import in_order, title
from countbridge._studies.bollegala.tables import where
from countbridge._studies.claims import NOT_APPLICABLE
from countbridge._studies.outputs import SHARED

MIXED = "depends"  # on the other swept keys

_MARKS = {
    "holds": ("✓", BLUE),
    "fails": ("✗", VERMILION),
    "unclear": ("?", INK),
    NOT_APPLICABLE: ("–", GREY),
    MIXED: ("~", INK),
}
_SETTINGS = {"in_sample": "rated words seen", "held_out": "rated words unseen"}
_ACROSS = 3
_CLAIM_INCHES = 0.215


@dataclass(frozen=True, eq=False)
class SweepTables:
    """The tables of `sweep_tables`, with the swept keys' columns as text."""

    sweep: pd.DataFrame
    sweep_claims: pd.DataFrame
    sweep_scores: pd.DataFrame
    sweep_runs: pd.DataFrame

    @property
    def errors(self) -> pd.DataFrame:
        """SGD's, on the words that all runs hold out."""
        return where(self.sweep, split=SHARED, method="sgd")

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Those of any run, in the paper's order."""
        return in_order(zip(self.sweep["source"], self.sweep["target"], strict=True))

    def values(self, key: str) -> list[str]:
        """Numbers rise, and anything else stays as it was listed."""
        listed = self.sweep_runs[key].drop_duplicates()
        numbers = pd.to_numeric(listed, errors="coerce")
        return list(listed if numbers.isna().any() else listed[numbers.sort_values().index])

    def verdicts(self, key: str) -> pd.DataFrame:
        """Claims by this key's values."""
        grouped = self.sweep_claims.groupby(["claim", key], sort=False)["verdict"]
        verdicts = grouped.first().where(grouped.nunique() == 1, MIXED).unstack(key)
        return verdicts.loc[self.sweep_claims["claim"].unique(), self.values(key)]


def draw_sweep(tables: SweepTables, key: str) -> Images:
    """Each point is the mean over the other swept keys. It has an interval if there are none."""
    values, verdicts = tables.values(key), tables.verdicts(key)
    targets = list(dict.fromkeys(target for _, target in tables.pairs))
    down = -(-len(targets) // _ACROSS)
    heights = [0.6 + 1.15 * down, 0.6 + 0.9 * down, 0.75 + _CLAIM_INCHES * len(verdicts)]
    ticks, axis_name = _ticks(tables, key)
    with column_drawing(sum(heights)) as figure:
        top, middle, bottom = figure.subfigures(3, squeeze=False, height_ratios=heights).flat
        for part, draw in ((top, _draw_r2), (middle, _draw_shortfall)):
            grid = part.subplots(down, min(_ACROSS, len(targets)), sharey=True, squeeze=False)
            for axes, target in zip(grid.flat, targets, strict=False):
                axes.set_title(fill(label(title(target)), 14))
                _label_values(axes, ticks, crowded=len(targets) > 1)
                axes.grid(axis="y")
                axes.set_ymargin(0.1)
                draw(axes, tables, key, values, target)
            for axes in grid.flat[len(targets) :]:
                axes.remove()
            grid[0, grid.shape[1] // 2].set_xlabel(axis_name)
            lines = {line.get_label(): line for axes in part.axes for line in axes.lines}
            named = {name: line for name, line in lines.items() if not name.startswith("_")}
            if named:
                part.legend(named.values(), named, loc="outside lower center", ncols=3)
        top.suptitle("(a) R² on unseen words", x=0.01, ha="left", fontweight="bold")
        middle.suptitle("(b) Shortfall of LOG on benchmarks", x=0.01, ha="left", fontweight="bold")
        bottom.suptitle("(c) Verdicts", x=0.01, ha="left", fontweight="bold")
        _draw_verdicts(bottom.subplots(), verdicts, ticks, axis_name)
        return rendered_formats(figure)


def _ticks(tables: SweepTables, key: str) -> tuple[list[str], str]:
    if key != "corpus_share":
        return [fill(label(value), 14) for value in tables.values(key)], key
    tokens = tables.sweep_runs.groupby(key)["tokens"].mean()[tables.values(key)]
    return [rough(count / 1e6) for count in tokens], "millions of tokens"


def _label_values(axes: Any, ticks: Sequence[str], crowded: bool) -> None:
    is_long = len(ticks) * (1 + max(map(len, ticks))) > (16 if crowded else 40)
    axes.set_xticks(range(len(ticks)), ticks, rotation=90 if is_long else 0)
    axes.set_xlim(-0.5, len(ticks) - 0.5)


def _draw_r2(axes: Any, tables: SweepTables, key: str, values: list[str], target: str) -> None:
    errors, positions = where(tables.errors, target=target), np.arange(len(values))
    if errors["r2"].isna().all():
        say_empty(axes, "no word is\nheld out in\nevery run")
        return
    for index, source in enumerate(dict.fromkeys(source for source, _ in tables.pairs)):
        runs = where(errors, source=source).groupby(key)[["r2", "r2_low", "r2_high"]]
        r2, low, high = runs.mean().reindex(values).to_numpy(float).T
        style, is_off = series_style(index), r2 < LOWEST_R2
        if (runs.size() == 1).all():
            axes.vlines(
                positions, low.clip(LOWEST_R2), high.clip(LOWEST_R2), style["color"], lw=0.8
            )
        dashes = DASHES[index % len(DASHES)]
        axes.plot(
            r2.clip(LOWEST_R2), ls=dashes, markevery=list(~is_off), label=title(source), **style
        )
        axes.plot(
            positions[is_off], r2[is_off].clip(LOWEST_R2), **style | {"marker": "v", "ls": ""}
        )


def _draw_shortfall(
    axes: Any, tables: SweepTables, key: str, values: list[str], target: str
) -> None:
    scores = where(tables.sweep_scores, target=target)
    if scores.empty:
        say_empty(axes, "not\napplicable")
        return
    axes.axhline(0, color=GREY, linewidth=0.6)
    for index, (setting, name) in enumerate(_SETTINGS.items()):
        shortfall = where(scores, setting=setting).groupby(key)["shortfall"].mean().reindex(values)
        style = {"color": INK, "marker": "D", "mfc": "white" if index else INK, "ms": 3}
        axes.plot(shortfall.to_numpy(float), ls=DASHES[index], label=name, **style)


def _draw_verdicts(axes: Any, verdicts: pd.DataFrame, ticks: Sequence[str], name: str) -> None:
    for row, found in enumerate(verdicts.to_numpy()):
        if row % 2:
            axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0)
        for column, (mark, colour) in enumerate(map(_MARKS.__getitem__, found)):
            axes.text(column, row, mark, color=colour, ha="center", va="center", fontsize=8)
    claims = [fill(claim, 38) for claim in verdicts.index]
    axes.set_yticks(range(len(claims)), claims, fontsize=6.5, linespacing=0.95)
    _label_values(axes, ticks, crowded=True)
    axes.set(ylim=(len(claims) - 0.5, -0.5), xlabel=name)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    shown = [
        f"{mark} {verdict}"
        for verdict, (mark, _) in _MARKS.items()
        if verdict in verdicts.to_numpy()
    ]
    axes.get_figure(root=False).supxlabel(",  ".join(shown), fontsize=7)
