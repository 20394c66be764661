"""The second study's section of the report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from countbridge._catalogue import SLIDES_BENCHMARKS
from countbridge._report import levy_tables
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

Frames = Mapping[str, pd.DataFrame]  # by the stem of the file in tables/

# The slides' main table, in parts that fit a page
_MAIN_TABLES = {
    "levy_similarity": ("Word similarity (Spearman).", ["ws_sim", "rw", "simlex"]),
    "levy_relatedness": ("Word relatedness (Spearman).", ["ws_rel", "men", "mturk"]),
    "levy_analogies": ("Analogies (accuracy).", ["google", "msr"]),
}


@dataclass(frozen=True)
class StudyFacts:
    dimensions: int
    sub_threshold: float
    sgns_epochs: int
    sgns_step: float
    glove_epochs: int
    map_columns: int
    full_grid: bool


def laid_out_tables(frames: Frames) -> dict[str, Table]:
    """Those that have rows, by the stem of their LaTeX file."""
    best = frames["levy_best"]
    layouts: dict[str, tuple[pd.DataFrame, Callable[[pd.DataFrame], Table]]] = {
        name: (best[best["benchmark"].isin(sets)], partial(levy_tables.main_table, caption=caption))
        for name, (caption, sets) in _MAIN_TABLES.items()
    }
    layouts |= {
        "levy_coverage": (frames["levy"], levy_tables.coverage_table),
        "levy_choices": (best, levy_tables.choice_table),
        "levy_eig": (frames["levy_eig"], levy_tables.eig_table),
        "levy_corpus": (frames["levy_corpus"], levy_tables.corpus_table),
        "levy_sources": (frames["levy_sources"], levy_tables.source_table),
        "levy_maps": (frames["levy_maps"], levy_tables.map_table),
        "levy_shift": (frames["levy_shift"], levy_tables.shift_table),
    }
    return {name: lay_out(rows) for name, (rows, lay_out) in layouts.items() if len(rows)}


def levy_section(frames: Frames, effects_svg: bytes, facts: StudyFacts) -> Section:
    tables = laid_out_tables(frames)

    def shown(*names: str, otherwise: str) -> list[Block]:
        return [tables[name] for name in names if name in tables] or [Notice(otherwise)]

    uncovered = "Not applicable: the vocabulary covers too few benchmark items"
    effects = Picture(
        effects_svg,
        "Each hyperparameter varied alone, with 95% intervals. Hollow markers are baselines.",
    )
    chapters = {
        "Four methods at three windows": [
            Paragraph(_design(facts)),
            *shown(*_MAIN_TABLES, "levy_choices", otherwise=f"{uncovered}."),
            *shown("levy_coverage", otherwise="None of the slides' benchmarks is at hand."),
        ],
        "The effect of each hyperparameter": [
            effects,
            *shown("levy_eig", otherwise=f"{uncovered}, or SVD was not run."),
        ],
        "More data": shown("levy_corpus", otherwise=f"{uncovered}, or `levy.part` is 1."),
        "Count settings as sources for the map": [
            Paragraph(_join(facts)),
            *shown(
                "levy_sources",
                "levy_maps",
                "levy_shift",
                otherwise="Not run: `levy.methods` lacks ppmi, or `levy.map_columns` is 0.",
            ),
        ],
    }
    return Section(
        "Hyperparameters (Levy, Goldberg and Dagan 2015)",
        _findings(frames),
        [Chapter(title, blocks) for title, blocks in chapters.items()],
    )


def _findings(frames: Frames) -> list[Block]:
    claims = [
        Finding(row.claim, row.published, row.measured, row.verdict, row.rule)
        for row in frames["levy_claims"].itertuples()
    ]
    blocks: list[Block] = [
        Paragraph(
            "Figures are differences in score, averaged over benchmarks, with 95% intervals from "
            "resampling their items. Each model was trained once, so the intervals leave out "
            "chance in training. A claim that fails here fails on this corpus, which may be far "
            "smaller than the authors'."
        ),
        Findings(claims + _shift_finding(frames["levy_shift"])),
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
            "PPMI shifted by log k maps best to SGNS with k negatives",
            "a hypothesis that joins the two studies",
            ", ".join(f"k = {row.negatives}: {row.verdict}" for row in cases),
            shift["overall"].iloc[0],
            "Holds if, for every k, both other shifts have clearly higher test RMSE. Fails if, "
            "for any k, another has clearly lower.",
        )
    ]


def _design(facts: StudyFacts) -> str:
    searched = (
        "The best setting is chosen from the full grid."
        if facts.full_grid
        else "The best setting is chosen among changes of one hyperparameter: any of "
        "`levy.vary` at window 5, and at the other windows only w+c, eig and nrm, which need no "
        "new training."
    )
    return (
        "The baseline has dyn, dirty subsampling at a threshold of "
        f"{facts.sub_threshold:g}, del, cds 0.75, neg 5 for SGNS and 1 otherwise, w alone, eig 0.5 "
        f"and rows of unit length. Dense spaces have {facts.dimensions} dimensions. Epochs are "
        f"{facts.sgns_epochs} for SGNS, from a learning rate of {facts.sgns_step:g}, and "
        f"{facts.glove_epochs} for the native GloVe. {searched}"
    )


def _join(facts: StudyFacts) -> str:
    return (
        "Neither paper does this. Each PPMI setting is mapped to each trained space by exact "
        f"ridge, on up to {facts.map_columns} evenly spaced columns, with λ chosen on the "
        "validation words. Targets with a bare name have the first study's settings. The source "
        "with no dyn, sub, del or smoothing is plain PPMI."
    )
