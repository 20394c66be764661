"""The second study's section of the report, with its figure."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from countbridge._config import LevyConfig
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._report.blocks import (
    Answer,
    Block,
    Bullets,
    Chapter,
    Finding,
    Findings,
    Fold,
    Notice,
    Paragraph,
    Picture,
    Section,
    Summary,
    Table,
    folded,
)
from countbridge._report.dot_plot import dot_plot
from countbridge._report.latex import latex_file
from countbridge._report.numbers import fixed, listed, signed, span
from countbridge._report.style import (
    Images,
    column_drawing,
    empty_figure,
    rendered_formats,
)
from countbridge._studies.claims import findings, seeds_note, tally
from countbridge._studies.levy import layouts
from countbridge._studies.levy.layouts import METHOD_NAMES
from countbridge._studies.levy.published import SLIDES_BENCHMARKS
from countbridge._studies.outputs import LEVY_FIGURE, LEVY_LATEX
from countbridge._studies.page import Report

Frames = Mapping[str, pd.DataFrame]  # by the stem of the file in tables/

_TEXT_COLUMNS = {"levy_effects": ("value", "baseline"), "levy_sources": ("target", "best")}
# The slides' main table, in parts that fit a page
_MAIN_TABLES = {
    "levy_similarity": ("Word similarity (Spearman).", ["ws_sim", "rw", "simlex"]),
    "levy_relatedness": ("Word relatedness (Spearman).", ["ws_rel", "men", "mturk"]),
    "levy_analogies": ("Analogies (accuracy).", ["google", "msr"]),
}
_SETTINGS = (
    "`win` is the window: how many words on each side count as a word's contexts.",
    "`dyn` gives nearer contexts more weight.",
    "`sub` drops some uses of frequent words: before windows are taken (dirty), or after (clean).",
    "`del` deletes rare words before windows are taken.",
    "`neg` is the number of random words, or negatives, that SGNS sets against each true context. "
    "For PPMI and SVD, its logarithm is subtracted from each weight, which is called shifting.",
    "`cds`, context distribution smoothing, lessens the weight of rare contexts.",
    "`w+c` adds a word's vector as a context to its own vector.",
    "`eig` is the power to which SVD raises its singular values.",
    "`nrm` scales the vectors (rows), the dimensions (columns) or both to length 1.",
)
_CHANGES = {
    ("win", "2"): "window of 2 words",
    ("win", "10"): "window of 10 words",
    ("dyn", "none"): "all distances weigh alike",
    ("sub", "none"): "frequent words all kept",
    ("sub", "clean"): "dropped words leave gaps",
    ("del", "none"): "rare words leave gaps",
    ("neg", "1"): "1 negative example",
    ("neg", "5"): "5 negative examples",
    ("neg", "15"): "15 negative examples",
    ("cds", "1"): "no smoothing",
    ("wc", "w+c"): "context vectors added",
    ("eig", "0"): "singular values left out",
    ("eig", "1"): "singular values in full",
    ("nrm", "none"): "nothing normalised",
    ("nrm", "col"): "columns normalised",
    ("nrm", "both"): "rows, columns normalised",
}


def read_frames(paths: Iterable[StrPath]) -> Frames:
    """Read the study's tables. Values of hyperparameters stay text."""
    files = map(Path, paths)
    return {file.stem: read_table(file, _TEXT_COLUMNS.get(file.stem, ["target"])) for file in files}


def levy_report(frames: Frames, config: LevyConfig, dimensions: int) -> Report:
    """The study's section, its figure and its LaTeX tables."""
    images = effects_figure(frames["levy_effects"])
    tables = _laid_out_tables(frames, min(config.map_columns, dimensions))
    latex = {
        name: latex_file(name, [tables[name]] if name in tables else []) for name in LEVY_LATEX
    }
    section = Section(
        "Which settings make good word vectors?",
        list(_summary(frames, images["svg"])),
        _chapters(frames, tables, config, dimensions),
    )
    return Report(section, {LEVY_FIGURE: images}, latex)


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


def _summary(frames: Frames, effects_svg: bytes) -> Iterator[Block]:
    yield Summary(
        "This run repeats the study of Levy, Goldberg and Dagan (2015). Two of its methods count "
        "which words occur together: PPMI weighs each count by how far it exceeds chance, and SVD "
        "compresses that. Two train vectors to predict a word's neighbours: word2vec's SGNS, and "
        "GloVe. Each starts from a baseline of settings, which are then changed one by one. A "
        "score says how well the vectors agree with people on benchmarks of word similarity and "
        "analogy, and is at most 1.",
        [
            *_largest_effects(frames["levy_effects"]),
            _best_method(frames["levy_best"]),
            _more_data(frames["levy_corpus"]),
            tally(frames["levy_claims"], "the authors'"),
        ],
        Picture(
            effects_svg,
            "What each change of a setting does to the score, with its 95% interval. A method has "
            "no mark where the setting is its baseline, or does not apply to it.",
        ),
    )
    missing = [name for name in SLIDES_BENCHMARKS if name not in set(frames["levy"]["benchmark"])]
    if missing:
        yield Notice(
            f"Of the authors' eight benchmarks, this run lacks {', '.join(missing)}. Unless "
            "`benchmarks` leaves them out, `tables/availability.tsv` says how to supply them."
        )


def _largest_effects(effects: pd.DataFrame) -> Iterator[str]:
    averages = effects[effects["benchmark"] == "average"].dropna(subset="change")
    if averages.empty:
        yield "No change of a setting could be scored."
        return
    for way, clear in (("helps", averages["low"] > 0), ("hurts", averages["high"] < 0)):
        if not clear.any():
            yield f"No single change clearly {way}."
            continue
        row = averages.loc[averages.loc[clear, "change"].abs().idxmax()]
        change = _described(row["hyperparameter"], row["value"])
        yield (
            f"The change that {way} most is “{change}”, which moves the score of "
            f"{METHOD_NAMES[row['method']]} by {signed(row['change'], 2)}."
        )


def _described(hyperparameter: str, value: str) -> str:
    """`levy.extra` may bring any value."""
    return _CHANGES.get((hyperparameter, value), f"{hyperparameter} = {value}")


def _best_method(best: pd.DataFrame) -> str:
    if best["score"].isna().all():
        return "The methods cannot be compared: the vocabulary covers too few benchmark items."
    scores = best.groupby("method")["score"].mean().sort_values(ascending=False, kind="stable")
    each = (f"{fixed(score, 2)} for {METHOD_NAMES[method]}" for method, score in scores.items())
    return f"With settings chosen for each benchmark, the average score is {listed(each)}."


def _more_data(corpus: pd.DataFrame) -> str:
    if corpus["gain"].isna().all():
        return (
            "What more text gives was not measured: it needs benchmarks, and `levy.part` below 1."
        )
    gains = corpus.groupby("method")["gain"].mean()
    return (
        f"Going from {corpus['part'].iloc[0]:.0%} of the text to all of it moves a method's score "
        f"by {span(gains, lambda gain: signed(gain, 2))}."
    )


def _best_source(maps: pd.DataFrame) -> str:
    if maps["r2"].isna().all():
        return "This was not run: `levy.methods` lacks ppmi, or `levy.map_columns` is 0."
    r2 = maps.groupby("source")["r2"].mean()
    best = maps[maps["source"] == r2.idxmax()].iloc[0]
    settings = (f"`{name}` {best[name]}" for name in ("win", "dyn", "sub", "del", "neg", "cds"))
    return (
        f"PPMI with {listed(settings)}. A linear map from those counts explains {r2.max():.0%} of "
        f"the variation in trained vectors (R²) on average, against {r2.min():.0%} for the worst."
    )


def _chapters(
    frames: Frames, tables: Mapping[str, Table], config: LevyConfig, dimensions: int
) -> list[Chapter]:
    def fold(title: str, *names: str) -> list[Fold]:
        return folded(title, (tables[name] for name in names if name in tables))

    claims = frames["levy_claims"]
    chapters: dict[str, list[Block]] = {
        "Which settings matter?": [
            Answer(" ".join(_largest_effects(frames["levy_effects"]))),
            Paragraph("The tables and claims use the authors' short names for the settings:"),
            Bullets(_SETTINGS),
            Fold(
                "The baseline, and how the best settings are found",
                [Paragraph(_design(config, dimensions))],
            ),
            *fold("SVD's scores at each eig", "levy_eig"),
        ],
        "Which method is best?": [
            Answer(_best_method(frames["levy_best"])),
            Paragraph(
                "Settings are chosen on one half of a benchmark and scored on the other, which is "
                "called cross-validation. Similarity is scored by Spearman's correlation with "
                "people's ratings. Analogies are scored by the share of right answers, which "
                "CosAdd and CosMul pick in two ways. Published figures are from the authors' "
                "slides."
            ),
            *fold("Every score, beside the published one", *_MAIN_TABLES),
            *fold(
                "The chosen settings, and the items that were scored",
                "levy_choices",
                "levy_coverage",
            ),
        ],
        "What does more text give?": [
            Answer(_more_data(frames["levy_corpus"])),
            *fold("A part of the text against the whole", "levy_corpus"),
        ],
        "Which counts predict trained vectors best?": [
            Answer(_best_source(frames["levy_maps"])),
            Paragraph(_cross_study(config)),
            *fold("The errors of these maps", "levy_sources", "levy_maps", "levy_shift"),
        ],
        "Do the authors' claims hold here?": [
            Answer(tally(claims, "the authors'")),
            Paragraph(
                "Figures are differences in score, averaged over benchmarks, with 95% intervals "
                "from resampling their items. A claim is unclear if its interval allows both "
                f"answers. {seeds_note(claims)} A claim that fails here fails on this corpus, "
                "which may be far smaller than the authors'. Open a claim to see its figures."
            ),
            Findings(findings(claims) + _shift_finding(frames["levy_shift"])),
        ],
    }
    return [Chapter(title, blocks) for title, blocks in chapters.items()]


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
        "Neither paper asks this. Each setting of PPMI (a source) is mapped to each kind of "
        f"trained vector (a target) by ridge regression, on up to {config.map_columns} of its "
        "dimensions. The penalty λ is chosen on some held-out words, and the error, RMSE, is "
        "measured on others. Targets with a bare name have the first study's settings. The source "
        "with no dyn, sub, del or smoothing is plain PPMI."
    )


def effects_figure(effects: pd.DataFrame) -> Images:
    """A row for each value that a hyperparameter was changed to."""
    averages = effects[effects["benchmark"] == "average"].set_index(["hyperparameter", "value"])
    rows = [
        change for change in dict.fromkeys([*_CHANGES, *averages.index]) if change in averages.index
    ]
    if not rows:
        return rendered_formats(empty_figure("No hyperparameter was scored on a benchmark."))
    series = {
        name: averages[averages["method"] == method].reindex(rows)[["change", "low", "high"]]
        for method, name in METHOD_NAMES.items()
        if method in set(averages["method"])
    }
    with column_drawing(0.7 + 0.24 * len(rows)) as figure:
        axes = figure.subplots()
        dot_plot(axes, [_described(*change) for change in rows], series)
        axes.set_xlabel("change in average score")
        figure.legend(loc="outside upper center", ncols=4)
        return rendered_formats(figure)
