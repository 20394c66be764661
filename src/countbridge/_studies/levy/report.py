"""The second study's section of the report, with its figure."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from countbridge._config import LevyConfig
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._report.blocks import (
    Block,
    Chapter,
    Finding,
    Findings,
    Notice,
    Paragraph,
    Picture,
    Section,
    Table,
)
from countbridge._report.latex import latex_table
from countbridge._report.style import (
    COLOURS,
    GREY,
    MARKERS,
    Images,
    drawing,
    rendered_formats,
    say_empty,
)
from countbridge._studies.claims import findings, seeds_note
from countbridge._studies.levy import layouts
from countbridge._studies.levy.layouts import METHOD_NAMES
from countbridge._studies.levy.published import SLIDES_BENCHMARKS
from countbridge._studies.levy.setting import VALUES
from countbridge._studies.outputs import LEVY_LATEX
from countbridge._studies.page import Report

Frames = Mapping[str, pd.DataFrame]  # by the stem of the file in tables/

_TEXT_COLUMNS = {"levy_effects": ("value", "baseline"), "levy_sources": ("target", "best")}
# The slides' main table, in parts that fit a page
_MAIN_TABLES = {
    "levy_similarity": ("Word similarity (Spearman).", ["ws_sim", "rw", "simlex"]),
    "levy_relatedness": ("Word relatedness (Spearman).", ["ws_rel", "men", "mturk"]),
    "levy_analogies": ("Analogies (accuracy).", ["google", "msr"]),
}

_COLUMNS = 3


def read_frames(paths: Iterable[StrPath]) -> Frames:
    """Read the study's tables. Values of hyperparameters stay text."""
    files = map(Path, paths)
    return {file.stem: read_table(file, _TEXT_COLUMNS.get(file.stem, ["target"])) for file in files}


def levy_report(frames: Frames, config: LevyConfig, dimensions: int) -> Report:
    """The study's section, its figure and its LaTeX tables."""
    images = effects_figure(frames["levy_effects"])
    tables = _laid_out_tables(frames, min(config.map_columns, dimensions))
    latex = {
        name: latex_table(tables[name]) if name in tables else "% Not measured in this run\n"
        for name in LEVY_LATEX
    }
    chapters = _chapters(tables, images["svg"], config, dimensions)
    title = "Hyperparameters (Levy, Goldberg and Dagan 2015)"
    return Report(Section(title, _findings(frames), chapters), {"levy_effects": images}, latex)


def _laid_out_tables(frames: Frames, map_columns: int) -> dict[str, Table]:
    """Those that have rows, by the stem of their LaTeX file."""
    best = frames["levy_best"]
    makers: dict[str, tuple[pd.DataFrame, Callable[[pd.DataFrame], Table]]] = {
        name: (best[best["benchmark"].isin(sets)], partial(layouts.main_table, caption=caption))
        for name, (caption, sets) in _MAIN_TABLES.items()
    }
    makers |= {
        "levy_coverage": (frames["levy"], layouts.coverage_table),
        "levy_choices": (best, layouts.choice_table),
        "levy_eig": (frames["levy_eig"], layouts.eig_table),
        "levy_corpus": (frames["levy_corpus"], layouts.corpus_table),
        "levy_sources": (frames["levy_sources"], layouts.source_table),
        "levy_maps": (frames["levy_maps"], layouts.map_table),
        "levy_shift": (frames["levy_shift"], partial(layouts.shift_table, columns=map_columns)),
    }
    return {name: lay_out(rows) for name, (rows, lay_out) in makers.items() if len(rows)}


def _chapters(
    tables: Mapping[str, Table], effects_svg: bytes, config: LevyConfig, dimensions: int
) -> list[Chapter]:
    def shown(*names: str, otherwise: str) -> list[Block]:
        return [tables[name] for name in names if name in tables] or [Notice(otherwise)]

    uncovered = "Not applicable: the vocabulary covers too few benchmark items"
    effects = Picture(
        effects_svg,
        "Each hyperparameter varied alone, with 95% intervals. Hollow markers are baselines.",
    )
    chapters = {
        "Four methods at three windows": [
            Paragraph(_design(config, dimensions)),
            *shown(*_MAIN_TABLES, "levy_choices", otherwise=f"{uncovered}."),
            *shown("levy_coverage", otherwise="None of the slides' benchmarks is at hand."),
        ],
        "The effect of each hyperparameter": [
            effects,
            *shown("levy_eig", otherwise=f"{uncovered}, or SVD was not run."),
        ],
        "More data": shown("levy_corpus", otherwise=f"{uncovered}, or `levy.part` is 1."),
        "Count settings as sources for the map": [
            Paragraph(_cross_study(config)),
            *shown(
                "levy_sources",
                "levy_maps",
                "levy_shift",
                otherwise="Not run: `levy.methods` lacks ppmi, or `levy.map_columns` is 0.",
            ),
        ],
    }
    return [Chapter(title, blocks) for title, blocks in chapters.items()]


def _findings(frames: Frames) -> list[Block]:
    blocks: list[Block] = [
        Paragraph(
            "Figures are differences in score, averaged over benchmarks, with 95% intervals from "
            f"resampling their items. {seeds_note(frames['levy_claims'])} A claim that fails here "
            "fails on this corpus, which may be far smaller than the authors'."
        ),
        Findings(findings(frames["levy_claims"]) + _shift_finding(frames["levy_shift"])),
    ]
    missing = [name for name in SLIDES_BENCHMARKS if name not in set(frames["levy"]["benchmark"])]
    if missing:
        blocks.append(
            Notice(
                f"Of the slides' eight benchmarks, this run lacks {', '.join(missing)}. Unless "
                "`benchmarks` leaves them out, `tables/availability.tsv` says how to supply them."
            )
        )
    return blocks


def _shift_finding(shift: pd.DataFrame) -> list[Finding]:
    if shift.empty:
        return []
    cases = shift.drop_duplicates("negatives").itertuples()
    return [
        Finding(
            "PPMI shifted by log k maps best to SGNS with k negatives (our own claim)",
            "a hypothesis that joins the two studies",
            ", ".join(f"k = {row.negatives}: {row.verdict}" for row in cases),
            shift["overall"].iloc[0],
            "Holds if, for every k, both other shifts have clearly higher test RMSE. Fails if, "
            "for any k, another has clearly lower. Several seeds must all agree.",
        )
    ]


def _design(config: LevyConfig, dimensions: int) -> str:
    searched = (
        "The best setting is chosen from the full grid."
        if config.full_grid
        else "The best setting is chosen among changes of one hyperparameter: any of "
        "`levy.vary` at window 5, and at the other windows only w+c, eig and nrm, which need no "
        "new training."
    )
    return (
        "The baseline has dyn, dirty subsampling at a threshold of "
        f"{config.sub_threshold:g}, del, cds 0.75, neg 5 for SGNS and 1 otherwise, w alone, "
        f"eig 0.5 and rows of unit length. Dense spaces have {dimensions} dimensions. Epochs are "
        f"{config.sgns_epochs} for SGNS, from a learning rate of {config.sgns_step:g}, and "
        f"{config.glove_epochs} for the native GloVe. {searched}"
    )


def _cross_study(config: LevyConfig) -> str:
    return (
        "Neither paper does this. Each PPMI setting is mapped to each trained space by exact "
        f"ridge, on up to {config.map_columns} evenly spaced columns, with λ chosen on the "
        "validation words. Targets with a bare name have the first study's settings. The source "
        "with no dyn, sub, del or smoothing is plain PPMI."
    )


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
        labels = [label for label in METHOD_NAMES.values() if label in handles]
        figure.legend(
            [handles[each] for each in labels], labels, loc="outside upper center", ncols=4
        )
        figure.supylabel("Change in average score from the baseline", fontsize="medium")
        return rendered_formats(figure)


def _panel(axes: Any, effects: pd.DataFrame) -> dict[str, Any]:
    values = sorted({*effects["value"], *effects["baseline"]}, key=_natural)
    axes.axhline(0, color=GREY, linewidth=0.8)
    handles = {}
    for index, (method, label) in enumerate(METHOD_NAMES.items()):
        rows = effects[effects["method"] == method]
        if rows.empty:
            continue
        offset = 0.15 * (index - 1.5)
        style = {"color": COLOURS[index], "marker": MARKERS[index], "linestyle": ""}
        positions = [values.index(value) + offset for value in rows["value"]]
        axes.vlines(positions, rows["low"], rows["high"], color=COLOURS[index], linewidth=1.2)
        [handles[label]] = axes.plot(positions, rows["change"], **style)
        axes.plot(values.index(rows["baseline"].iloc[0]) + offset, 0, mfc="white", **style)
    axes.set_xticks(range(len(values)), values)
    axes.set_xlim(-0.5, len(values) - 0.5)
    axes.grid(axis="y")
    return handles


def _natural(value: str) -> float:
    order = ("none", "with", "dirty", "clean", "w", "w+c", "row", "col", "both")
    return order.index(value) if value in order else float(value)
