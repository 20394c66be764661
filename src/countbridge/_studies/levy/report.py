"""The report section and figure for the replication of Levy et al. (2015)."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from countbridge._config import LevyConfig
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._report.blocks import (
    Block,
    Bullets,
    Chapter,
    Collapsible,
    Finding,
    Findings,
    KeyResult,
    Notice,
    Paragraph,
    Picture,
    Section,
    Summary,
    Table,
    collapse_tables,
)
from countbridge._report.dot_plot import dot_plot
from countbridge._report.formatting import format_fixed, format_list, format_range, format_signed
from countbridge._report.latex import latex_file
from countbridge._report.style import (
    Images,
    column_figure,
    empty_figure,
    render_formats,
)
from countbridge._studies.claims import claims_to_findings, seeds_note, summarise_verdicts
from countbridge._studies.levy import layouts
from countbridge._studies.levy.layouts import METHOD_NAMES
from countbridge._studies.levy.published import PAPER_BENCHMARKS
from countbridge._studies.outputs import LEVY_FIGURE, LEVY_LATEX
from countbridge._studies.page import Report

Frames = Mapping[str, pd.DataFrame]  # keyed by the stem of the file in tables/

_TEXT_COLUMNS = {"levy_effects": ("value", "baseline"), "levy_sources": ("target", "best")}
# The paper's main table, split to fit a page: LaTeX file stem -> (caption, benchmarks).
_MAIN_TABLES = {
    "levy_similarity": ("Word similarity (Spearman).", ["ws_sim", "rw", "simlex"]),
    "levy_relatedness": ("Word relatedness (Spearman).", ["ws_rel", "men", "mturk"]),
    "levy_analogies": ("Analogies (accuracy).", ["google", "msr"]),
}
_HYPERPARAMETER_GLOSSARY = (
    "`win` is the window size: the number of words on each side that count as a word's context.",
    "`dyn`, the dynamic context window, gives nearer context words more weight.",
    "`sub`, subsampling, drops some occurrences of frequent words. “Dirty” subsampling drops them "
    "before the context windows are formed, and “clean” subsampling drops them afterwards.",
    "`del` deletes rare words before the context windows are formed.",
    "`neg` is the number of negative samples: random words that SGNS contrasts with each observed "
    "context. For PPMI and SVD, log(neg) is subtracted from each PMI value, giving shifted PPMI.",
    "`cds`, context distribution smoothing, reduces the bias towards rare contexts.",
    "`w+c` adds each word's context vector to its word vector.",
    "`eig`, eigenvalue weighting, is the exponent that SVD applies to its singular values.",
    "`nrm` normalises the vectors (rows), the dimensions (columns) or both to unit L2 norm.",
)
_CHANGE_LABELS = {
    ("win", "2"): "window size 2",
    ("win", "10"): "window size 10",
    ("dyn", "none"): "no distance weighting",
    ("sub", "none"): "no subsampling",
    ("sub", "clean"): "clean subsampling",
    ("del", "none"): "no rare-word deletion",
    ("neg", "1"): "1 negative sample",
    ("neg", "5"): "5 negative samples",
    ("neg", "15"): "15 negative samples",
    ("cds", "1"): "no context smoothing",
    ("wc", "w+c"): "context vectors added",
    ("eig", "0"): "singular value exponent 0",
    ("eig", "1"): "singular value exponent 1",
    ("nrm", "none"): "no normalisation",
    ("nrm", "col"): "column normalisation",
    ("nrm", "both"): "row + column normalisation",
}


def read_frames(paths: Iterable[StrPath]) -> Frames:
    """Read the study's tables, keeping hyperparameter values as strings."""
    files = map(Path, paths)
    return {file.stem: read_table(file, _TEXT_COLUMNS.get(file.stem, ["target"])) for file in files}


def levy_report(frames: Frames, config: LevyConfig, dimensions: int) -> Report:
    """Build the study's report section, figure and LaTeX tables."""
    images = draw_effects(frames["levy_effects"])
    tables = _lay_out_tables(frames, min(config.map_columns, dimensions))
    latex = {
        name: latex_file(name, [tables[name]] if name in tables else []) for name in LEVY_LATEX
    }
    section = Section(
        "Which hyperparameters make good word vectors?",
        list(_summary_blocks(frames, images["svg"])),
        _build_chapters(frames, tables, config, dimensions),
    )
    return Report(section, {LEVY_FIGURE: images}, latex)


def _lay_out_tables(frames: Frames, n_map_columns: int) -> dict[str, Table]:
    """Lay out the non-empty tables, keyed by the stem of their LaTeX file."""
    best = frames["levy_best"]
    rows_and_layouts: dict[str, tuple[pd.DataFrame, Callable[[pd.DataFrame], Table]]] = {
        name: (
            best[best["benchmark"].isin(benchmarks)],
            partial(layouts.main_table, caption=caption),
        )
        for name, (caption, benchmarks) in _MAIN_TABLES.items()
    }
    rows_and_layouts |= {
        "levy_coverage": (frames["levy"], layouts.coverage_table),
        "levy_choices": (best, layouts.choice_table),
        "levy_eig": (frames["levy_eig"], layouts.eig_table),
        "levy_corpus": (frames["levy_corpus"], layouts.corpus_table),
        "levy_sources": (frames["levy_sources"], layouts.source_table),
        "levy_maps": (frames["levy_maps"], layouts.map_table),
        "levy_shift": (frames["levy_shift"], partial(layouts.shift_table, n_columns=n_map_columns)),
    }
    return {name: lay_out(rows) for name, (rows, lay_out) in rows_and_layouts.items() if len(rows)}


def _summary_blocks(frames: Frames, effects_svg: bytes) -> Iterator[Block]:
    yield Summary(
        "This run replicates the study of Levy, Goldberg and Dagan (2015). The study compares four "
        "methods. Two are count-based: PPMI weights each co-occurrence count by how far it exceeds "
        "chance, and SVD compresses the PPMI matrix. The other two, GloVe and word2vec's SGNS, are "
        "prediction-based: they train vectors to predict a word's contexts. Each method starts "
        "from a baseline setting, and its hyperparameters are then changed one at a time. A score "
        "measures agreement with human judgements on word similarity and analogy benchmarks, and "
        "is at most 1.",
        [
            *_describe_largest_effects(frames["levy_effects"]),
            _describe_best_method(frames["levy_best"]),
            _describe_corpus_size_effect(frames["levy_corpus"]),
            summarise_verdicts(frames["levy_claims"], "the authors'"),
        ],
        Picture(
            effects_svg,
            "The effect of each hyperparameter change on the average score, with its 95% "
            "confidence interval. A marker is omitted if the value is that method's baseline, or "
            "if the method has no such hyperparameter.",
        ),
    )
    missing = [name for name in PAPER_BENCHMARKS if name not in set(frames["levy"]["benchmark"])]
    if missing:
        yield Notice(
            f"Of the paper's eight benchmarks, this run is missing {', '.join(missing)}. If you "
            "did not exclude them with the config key `benchmarks`, see `tables/availability.tsv` "
            "for how to supply them."
        )


def _describe_largest_effects(effects: pd.DataFrame) -> Iterator[str]:
    """Yield one sentence on the largest significant gain in score, and one on the largest loss."""
    averages = effects[effects["benchmark"] == "average"].dropna(subset="change")
    if averages.empty:
        yield "No hyperparameter change could be scored."
        return
    for verb, is_significant in (("helps", averages["low"] > 0), ("hurts", averages["high"] < 0)):
        if not is_significant.any():
            yield f"No single change {verb} significantly."
            continue
        row = averages.loc[averages.loc[is_significant, "change"].abs().idxmax()]
        change = _change_label(row["hyperparameter"], row["value"])
        yield (
            f"The change that {verb} most is “{change}”, with an effect of "
            f"{format_signed(row['change'], 2)} on the score of {METHOD_NAMES[row['method']]}."
        )


def _change_label(hyperparameter: str, value: str) -> str:
    """Return the label of a hyperparameter change.

    The config key `levy.extra` allows values that have no label, so there is a generic fallback.
    """
    return _CHANGE_LABELS.get((hyperparameter, value), f"{hyperparameter} = {value}")


def _describe_best_method(best: pd.DataFrame) -> str:
    if best["score"].isna().all():
        return "The methods cannot be compared: the vocabulary covers too few benchmark items."
    scores = best.groupby("method")["score"].mean().sort_values(ascending=False, kind="stable")
    phrases = (
        f"{format_fixed(score, 2)} for {METHOD_NAMES[method]}" for method, score in scores.items()
    )
    return f"With hyperparameters tuned per benchmark, the average score is {format_list(phrases)}."


def _describe_corpus_size_effect(scores_by_size: pd.DataFrame) -> str:
    if scores_by_size["gain"].isna().all():
        return (
            "The effect of corpus size was not measured. To measure it, supply benchmarks and set "
            "`levy.part` (the fraction of the corpus to compare with the whole) below 1."
        )
    gains = scores_by_size.groupby("method")["gain"].mean()
    return (
        f"Going from {scores_by_size['part'].iloc[0]:.0%} of the corpus to all of it changes a "
        f"method's score by {format_range(gains, lambda gain: format_signed(gain, 2))}."
    )


def _describe_best_source(maps: pd.DataFrame) -> str:
    if maps["r2"].isna().all():
        return (
            "This analysis was skipped: `levy.methods` excludes ppmi, or `levy.map_columns` is 0."
        )
    r2 = maps.groupby("source")["r2"].mean()
    best = maps[maps["source"] == r2.idxmax()].iloc[0]
    settings = (f"`{name}={best[name]}`" for name in ("win", "dyn", "sub", "del", "neg", "cds"))
    return (
        f"The best count matrix is PPMI with {format_list(settings)}. On average, a linear map "
        f"from it explains {r2.max():.0%} of the variance in the trained vectors (R²), compared "
        f"with {r2.min():.0%} for the worst matrix."
    )


def _build_chapters(
    frames: Frames, tables: Mapping[str, Table], config: LevyConfig, dimensions: int
) -> list[Chapter]:
    def collapsible(title: str, *names: str) -> list[Collapsible]:
        return collapse_tables(title, (tables[name] for name in names if name in tables))

    claims = frames["levy_claims"]
    chapters: dict[str, list[Block]] = {
        "Which hyperparameters matter?": [
            KeyResult(" ".join(_describe_largest_effects(frames["levy_effects"]))),
            Paragraph("The tables and claims use the paper's abbreviations:"),
            Bullets(_HYPERPARAMETER_GLOSSARY),
            Collapsible(
                "The baseline and the hyperparameter search",
                [Paragraph(_describe_design(config, dimensions))],
            ),
            *collapsible("SVD scores by eig", "levy_eig"),
        ],
        "Which method is best?": [
            KeyResult(_describe_best_method(frames["levy_best"])),
            Paragraph(
                "Hyperparameters are tuned by two-fold cross-validation: they are selected on one "
                "half of a benchmark and scored on the other. Similarity is scored by Spearman's "
                "correlation with human ratings. Analogies are scored by accuracy, under two rules "
                "for choosing the answer: 3CosAdd and 3CosMul. The paper's scores are quoted from "
                "the lecture slides of Princeton's course COS 584."
            ),
            *collapsible("All scores, with the published scores", *_MAIN_TABLES),
            *collapsible(
                "Selected settings and benchmark coverage", "levy_choices", "levy_coverage"
            ),
        ],
        "Does a larger corpus help?": [
            KeyResult(_describe_corpus_size_effect(frames["levy_corpus"])),
            *collapsible("Scores by corpus size", "levy_corpus"),
        ],
        "Which counts predict trained vectors best?": [
            KeyResult(_describe_best_source(frames["levy_maps"])),
            Paragraph(_describe_map_fitting(config)),
            *collapsible("Errors by source and target", "levy_sources", "levy_maps", "levy_shift"),
        ],
        "Do the authors' claims hold here?": [
            KeyResult(summarise_verdicts(claims, "the authors'")),
            Paragraph(
                "The values are differences in score, averaged over benchmarks, with 95% bootstrap "
                "confidence intervals over benchmark items. A claim is unclear if its interval "
                f"neither confirms it nor rules it out. {seeds_note(claims)} A verdict applies "
                "only to this corpus, which may be far smaller than the paper's. Click a claim to "
                "see its evidence."
            ),
            Findings(claims_to_findings(claims) + _shift_finding(frames["levy_shift"])),
        ],
    }
    return [Chapter(title, blocks) for title, blocks in chapters.items()]


def _shift_finding(shift: pd.DataFrame) -> list[Finding]:
    """Return the report's entry for the shifted-PPMI hypothesis, or [] if it was not tested.

    The hypothesis is that PPMI shifted by log k best predicts SGNS with k negative samples.
    """
    if shift.empty:
        return []
    rows_by_k = shift.drop_duplicates("negatives").itertuples()
    return [
        Finding(
            "PPMI shifted by log k maps best to SGNS with k negatives (our own claim)",
            "not tested in the paper; our hypothesis links Levy et al. to Bollegala et al. (2017)",
            ", ".join(f"k = {row.negatives}: {row.verdict}" for row in rows_by_k),
            shift["overall"].iloc[0],
            "For each k, the shift log k is compared with two other shifts. The claim holds if log "
            "k has significantly lower test RMSE in every comparison, and fails if log k has "
            "significantly higher test RMSE in any. If there are several seeds, they must all "
            "agree.",
        )
    ]


def _describe_design(config: LevyConfig, dimensions: int) -> str:
    search = (
        "The best setting is selected from the full grid."
        if config.full_grid
        else "The best setting is selected by changing one hyperparameter at a time. At window "
        "size 5, every hyperparameter in `levy.vary` is varied. At the other window sizes, only "
        "w+c, eig and nrm are varied, because they need no retraining."
    )
    return (
        "The baseline uses a dynamic window, dirty subsampling at a threshold of "
        f"{config.sub_threshold:g}, rare-word deletion, cds 0.75, neg 5 for SGNS and 1 otherwise, "
        "no context vectors, eig 0.5 and L2-normalised rows. Dense vectors have "
        f"{dimensions} dimensions. The number of epochs is {config.sgns_epochs} for SGNS and "
        f"{config.glove_epochs} for GloVe, which uses countbridge's own trainer. SGNS starts with "
        f"a learning rate of {config.sgns_step:g}. {search}"
    )


def _describe_map_fitting(config: LevyConfig) -> str:
    return (
        "Neither Levy et al. nor Bollegala et al. (2017) address this question. Each PPMI matrix "
        "(a source) is mapped to each kind of trained vector (a target) by ridge regression, on up "
        f"to {config.map_columns} of the target's dimensions. The L2 penalty λ is tuned on "
        "validation words, and the root mean square error (RMSE) is measured on test words. In the "
        "tables, targets with a label such as “SGNS, neg=5” are SGNS models from the Levy study. "
        "The other targets use the settings of the Bollegala study. The source labelled “dyn=none "
        "sub=none del=none cds=1” is plain PPMI."
    )


def draw_effects(effects: pd.DataFrame) -> Images:
    """Draw the change in average score, with one row per hyperparameter value."""
    averages = effects[effects["benchmark"] == "average"].set_index(["hyperparameter", "value"])
    candidate_rows = dict.fromkeys([*_CHANGE_LABELS, *averages.index])
    rows = [row for row in candidate_rows if row in averages.index]
    if not rows:
        return render_formats(empty_figure("No hyperparameter was scored on a benchmark."))
    series = {
        name: averages[averages["method"] == method].reindex(rows)[["change", "low", "high"]]
        for method, name in METHOD_NAMES.items()
        if method in set(averages["method"])
    }
    with column_figure(0.7 + 0.24 * len(rows)) as figure:
        axes = figure.subplots()
        dot_plot(axes, [_change_label(*row) for row in rows], series)
        axes.set_xlabel("change in average score")
        figure.legend(loc="outside upper center", ncols=4)
        return render_formats(figure)
