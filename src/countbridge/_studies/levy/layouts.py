"""The second study's tables, laid out for the page and for LaTeX."""

import re

import pandas as pd

from countbridge._report.blocks import Table
from countbridge._report.numbers import BLANK, change_text

METHOD_NAMES = {"ppmi": "PPMI", "svd": "SVD", "sgns": "SGNS", "glove": "GloVe"}

_BENCHMARKS = {
    "ws_sim": "WS Sim",
    "ws_rel": "WS Rel",
    "men": "MEN",
    "mturk": "MTurk",
    "rw": "Rare Words",
    "simlex": "SimLex",
    "google": "Google",
    "msr": "MSR",
}
_RULES = {"cosadd": " Add", "cosmul": " Mul"}


def measure_label(benchmark: str, metric: str) -> str:
    """A column's heading, such as `Google Mul`."""
    return _BENCHMARKS[benchmark] + _RULES.get(metric, "")


def target_label(target: str) -> str:
    """The first study's targets have bare names, and the second's are names of settings."""
    if own := re.fullmatch(r"sgns-(?:baseline|neg_(\d+))", target):
        return f"SGNS, neg={own[1] or 5}"
    return (METHOD_NAMES | {"cbow": "CBOW"}).get(target, target)


def main_table(best: pd.DataFrame, caption: str) -> Table:
    """The slides' main table: the baseline, the best and the published score."""
    measures = _measures(best)
    highest = best.groupby(["win", "benchmark", "metric"])["score"].transform("max")
    best = best.assign(leads=best["score"] == highest)
    rows: list[list[str]] = []
    bold = []
    for (win, method), group in best.groupby(["win", "method"], sort=False):
        bold += [(len(rows), 3 + 3 * at) for at, leads in enumerate(group["leads"]) if leads]
        scores = group[["baseline", "score", "published"]].to_numpy().ravel()
        rows.append([str(win), METHOD_NAMES[method], *map(_score, scores)])
    return Table(
        caption,
        ["win", "Method", *["base", "best", "slides"] * len(measures)],
        rows,
        labels=2,
        spans=[("", 2), *((measure_label(*measure), 3) for measure in measures)],
        bold=bold,
        published=range(4, 2 + 3 * len(measures), 3),
        note="Base is the baseline, and best is the setting chosen on the other half of the items. "
        "Both are means of the two halves. Bold marks the best method for a window.",
    )


def corpus_table(corpus: pd.DataFrame) -> Table:
    """A row for each method and corpus, so that it stays narrow."""
    measures = _measures(corpus)
    rows = []
    for (method, win, part), group in corpus.groupby(["method", "win", "part"], sort=False):
        sizes = {
            "part_score": f"{100 * part:g}%",
            "whole_score": "whole",
            "published": "slides",
            "published_large": "slides, LS",
        }
        rows += [
            [str(win), METHOD_NAMES[method], size, *map(_score, group[column])]
            for column, size in sizes.items()
            if not column.startswith("published") or group["published_large"].notna().any()
        ]
    return Table(
        "A part of the corpus against the whole.",
        ["win", "Method", "Corpus", *(measure_label(*measure) for measure in measures)],
        rows,
        labels=3,
        note="Ours are at the baseline, with the whole corpus's vocabulary and so the same items. "
        "LS is the slides' large corpus.",
    )


def choice_table(best: pd.DataFrame) -> Table:
    """The setting that each half of each benchmark chose."""
    return Table(
        "The settings that cross-validation chose.",
        ["win", "Method", "Benchmark", "For half 1", "For half 2", "Candidates", "Gain"],
        [
            [
                *(str(row.win), METHOD_NAMES[row.method], measure_label(row.benchmark, row.metric)),
                *(row.setting_1, row.setting_2, str(row.candidates)),
                change_text(row.gain, row.gain_low, row.gain_high),
            ]
            for row in best.itertuples()
        ],
        labels=5,
        note="The gain is over the baseline. It can be negative: a choice may not carry over.",
        folded=True,
    )


def coverage_table(scores: pd.DataFrame) -> Table:
    """How many items of each benchmark are covered."""
    rows = scores.drop_duplicates("benchmark")
    return Table(
        "Benchmark items whose words are all in the vocabulary.",
        ["", *(measure_label(name, "") for name in rows["benchmark"])],
        [[name.capitalize(), *(f"{n:,}" for n in rows[name])] for name in ("covered", "total")],
    )


def eig_table(eig: pd.DataFrame) -> Table:
    """SVD's average score by window and eig."""
    return Table(
        "SVD's average score by the power on its singular values.",
        ["win", "eig", "Average", "95% interval", "Slides"],
        [
            [
                *(str(row.win), f"{row.eig:g}", _score(row.score)),
                *(f"[{_score(row.low)}, {_score(row.high)}]", _score(row.published)),
            ]
            for row in eig.itertuples()
        ],
        labels=2,
        published=[4],
        note="Ours is over the benchmarks that are covered, with CosMul for analogies.",
    )


def source_table(sources: pd.DataFrame) -> Table:
    """The best value of each hyperparameter, for each target of the map."""
    names = list(dict.fromkeys(sources["hyperparameter"]))
    rows, bold = [], []
    for position, (target, group) in enumerate(sources.groupby("target", sort=False)):
        rows.append([target_label(target), *group["best"]])
        bold += [(position, 1 + at) for at, high in enumerate(group["high"]) if high < 0]
    return Table(
        "The best PPMI source for each target, on the validation words.",
        ["Target", *(name.replace("all", "Best of all") for name in names)],
        rows,
        labels=1 + len(names),
        bold=bold,
        note="Each hyperparameter is varied alone. Bold marks a choice that also beats the "
        "baseline on the test words, by its 95% interval.",
    )


def map_table(maps: pd.DataFrame) -> Table:
    """R² for each source and target."""
    targets = list(dict.fromkeys(maps["target"]))
    r2 = maps.pivot(index="source", columns="target", values="r2")
    r2 = r2.loc[list(dict.fromkeys(maps["source"])), targets]
    return Table(
        "R² on the test words, for each PPMI source and target.",
        ["Source", *map(target_label, targets)],
        [[source, *map(_score, values)] for source, values in r2.iterrows()],
        bold=_highest(r2),
    )


def shift_table(shift: pd.DataFrame, columns: int) -> Table:
    """Each shift of PPMI against each number of negatives. Errors were summed over `columns`."""
    shift = shift.assign(**dict(shift[["rmse", "excess", "low", "high"]] / columns**0.5))
    shifts = list(dict.fromkeys(shift["shift"]))
    return Table(
        "Does PPMI shifted by log k map best to SGNS with k negatives?",
        ["SGNS negatives", "Verdict", *(f"Shift log {each}" for each in shifts)],
        [
            [str(negatives), group["verdict"].iloc[0]]
            + [
                f"RMSE {row.rmse:.3f}"
                if row.shift == negatives
                else change_text(row.excess, row.low, row.high)
                for row in group.itertuples()
            ]
            for negatives, group in shift.groupby("negatives")
        ],
        labels=2,
        note="The matching shift shows its test RMSE per dimension, and the others their excess "
        "over it. The hypothesis holds if both intervals are above 0, and fails if either is "
        "below.",
    )


def _measures(table: pd.DataFrame) -> list[tuple[str, str]]:
    return list(dict.fromkeys(zip(table["benchmark"], table["metric"], strict=True)))


def _highest(table: pd.DataFrame) -> list[tuple[int, int]]:
    rows, columns = (table == table.max()).to_numpy().nonzero()
    return [(int(row), 1 + int(column)) for row, column in zip(rows, columns, strict=True)]


def _score(value: float) -> str:
    return BLANK if pd.isna(value) else re.sub(r"\b0\.", ".", f"{value:z.3f}")
