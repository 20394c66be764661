"""The first study's tables for the page and for LaTeX, with the paper's values beside ours."""

import math
from typing import Any

import numpy as np
import pandas as pd

from countbridge._report.blocks import SortableTable, Table
from countbridge._report.numbers import BLANK, fixed, interval, p_value, percent, power, whole
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.tables import MIN_ITEMS, StudyTables, only, where

PAIR = ("Target", "Source")
UNPUBLISHED = (math.nan,) * 4
_COMPARED = ("difference", "ratio", "p")
_METHODS = {
    "sgd": "sgd",
    "exact": "exact",
    "unit": "unit",
    "mean": "mean",
    "zero": "zero",
    "rand": "Rand",
}
_INTERVALS = "Brackets are 95% bootstrap intervals over words."

_METRIC_NAMES = {
    "spearman": "Spearman",
    "cosadd": "CosAdd",
    "cosmul": "CosMul",
    "maxdiff": "MaxDiff",
}
_SETTINGS = {"in_sample": "in-sample", "held_out": "held out"}

MAX_ROWS = 30_000

_WORD_COLUMNS = {
    "word": "Word",
    "rank": "Frequency rank",
    "count": "Occurrences",
    "split": "Split",
    "error": "RMSE per dimension",
    "neighbour_rank": "Neighbour rank",
    "pos": "Part of speech",
    "senses": "Senses",
}


def hyperparameters(study: StudyTables) -> Table:
    """Table 1: the chosen λ and passes."""
    rows = []
    for source, target in study.pairs:
        ours = only(study.hyperparameters, source=source, target=target)
        l2, passes = paper.HYPERPARAMETERS.get((source, target), UNPUBLISHED[:2])
        values = power(ours["l2"]), power(l2), whole(ours["passes"]), whole(passes)
        rows.append((title(target), title(source), *values))
    note = "They were chosen on the validation words."
    if study.hyperparameters["published"].any():
        note = "Here they were taken from the paper, wherever it has the pair."
    return Table(
        "The penalty λ and the number of passes.",
        (*PAIR, *("here", "published") * 2),
        rows,
        labels=2,
        spans=(("", 2), ("λ", 2), ("Passes", 2)),
        published=(3, 5),
        note=note,
        number=1,
    )


def errors(study: StudyTables) -> Table:
    """Table 2: the errors of the map and of a random projection."""
    rows = []
    for source, target in study.pairs:
        ours = where(study.rmse, source=source, target=target)
        published = paper.ERRORS.get((source, target), UNPUBLISHED)
        cells = [title(target), title(source)]
        for (method, split), theirs in zip(paper.ERROR_COLUMNS, published, strict=True):
            found = only(ours, method=method, split=split)
            cells += [fixed(found["rmse_per_dim"]), fixed(theirs)]
        relative = only(ours, method="sgd", split="test")["relative"]
        theirs = paper.RELATIVE_ERRORS.get((source, target), math.nan)
        rows.append((*cells, fixed(relative, 2), fixed(theirs, 2)))
    headings = ("Map, test", "Map, train", "Rand, test", "Rand, train", "Relative error")
    return Table(
        "RMSE per dimension of the map, and of a random projection (Rand).",
        (*PAIR, *("here", "publ.") * 5),
        rows,
        labels=2,
        spans=(("", 2), *((heading, 2) for heading in headings)),
        published=(3, 5, 7, 9, 11),
        note="RMSE is the root of the mean squared error. It grows with the length of the trained "
        "vectors, so only the relative errors can be compared with the paper's.",
        number=2,
    )


def baselines(study: StudyTables) -> Table:
    """The three methods, beside the mean vector and the zero vector."""
    rows = []
    for source, target in study.pairs:
        tests = where(study.further_rmse, source=source, target=target)
        fits = (only(tests, method=method) for method in ("sgd", "exact", "unit"))
        cells = (cell for fit in fits for cell in (fixed(fit["r2"], 2), fixed(fit["rmse"])))
        guesses = (fixed(only(tests, method=method)["rmse"]) for method in ("mean", "zero"))
        rows.append((title(target), title(source), *cells, *guesses))
    return Table(
        f"R² and RMSE per dimension on the {study.judges}, by each method.",
        (*PAIR, *("R²", "RMSE") * 3, "mean", "zero"),
        rows,
        labels=2,
        spans=(("", 2), ("sgd", 2), ("exact", 2), ("unit", 2), ("Baseline's RMSE", 2)),
        note="The baselines always guess the mean training vector, or a vector of zeros.",
    )


def outliers(study: StudyTables) -> Table:
    """Each pair's worst word, among the test words and among the further words."""
    sets = {"test words": study.outliers, study.judges: study.further_outliers}
    rows = [
        (
            *(title(row.target), title(row.source), name, row.word, whole(row.rank)),
            *(fixed(row.error), percent(row.share), fixed(row.median_error)),
        )
        for name, table in sets.items()
        for row in table.itertuples()
    ]
    return Table(
        "The word with the largest RMSE per dimension, and its share of the squared error.",
        (*PAIR, "Among", "Word", "frequency rank", "RMSE", "share", "median word's RMSE"),
        rows,
        labels=4,
        folded=True,
    )


def unit_rows(study: StudyTables) -> Table:
    """The paper's method beside the method `unit`."""
    rows = []
    for source, target in study.pairs:
        plain, unit = (
            only(study.further_rmse, source=source, target=target, method=method)
            for method in ("sgd", "unit")
        )
        test = only(
            study.further_paired,
            source=source,
            target=target,
            method="sgd",
            rival_method="unit",
        )
        rows.append((title(target), title(source), *_fit(plain), *_fit(unit), *_difference(test)))
    return Table(
        "R² and RMSE of the paper's SGD, and of ridge regression on rows of unit length.",
        (*PAIR, "R²", "RMSE", "R²", "RMSE", "RMSE", "ratio", "p"),
        rows,
        labels=2,
        spans=(("", 2), ("sgd", 2), ("unit", 2), ("Paired gain", 3)),
        note=_INTERVALS,
    )


def paired_sources(study: StudyTables) -> Table:
    """The difference in RMSE between each two sources, by `sgd` and by `unit`."""
    tests = study.further_paired.query("source != rival_source")
    rows = []
    for test in where(tests, method="sgd").to_dict("records"):
        names = {column: test[column] for column in ("target", "source", "rival_source")}
        unit = only(tests, method="unit", **names)
        contest = f"{title(test['source'])} − {title(test['rival_source'])}"
        rows.append((title(test["target"]), contest, *_difference(test), *_difference(unit)))
    return Table(
        "Paired differences in RMSE per dimension between sources. Below 0 favours the first.",
        ("Target", "Sources", *_COMPARED, *_COMPARED),
        rows,
        labels=2,
        spans=(("", 2), ("sgd", 3), ("unit", 3)),
        note="The ratio is the first RMSE over the second, and decides the verdicts. The p-values "
        "are two-sided, not adjusted, and no smaller than the resamples allow.",
    )


def paired_methods(study: StudyTables) -> Table:
    """SGD's RMSE minus that of the exact solver and of each baseline, on the same words."""
    tests = study.further_paired.query("method != rival_method")
    rows = [
        (title(t["target"]), title(t["source"]), _METHODS[t["rival_method"]], *_difference(t))
        for t in tests.to_dict("records")
    ]
    return Table(
        "Paired differences in RMSE per dimension: SGD minus each other method.",
        (*PAIR, "Method", *_COMPARED),
        rows,
        labels=3,
        folded=True,
    )


def _fit(row: Any) -> tuple[str, str]:
    return fixed(row["r2"], 2), interval(*row[["rmse", "rmse_low", "rmse_high"]])


def _difference(test: Any) -> tuple[str, str, str]:
    if math.isnan(test["difference"]):
        return BLANK, BLANK, BLANK
    ratio = BLANK
    if not math.isnan(test["log_ratio"]):
        estimate, low, high = (math.exp(test[f"log_ratio{end}"]) for end in ("", "_low", "_high"))
        ratio = interval(estimate, low, high)
    return (
        interval(test["difference"], test["low"], test["high"], sign="+"),
        ratio,
        p_value(test["p"]),
    )


def scores(study: StudyTables, target: str) -> Table:
    """Every source at its chosen passes. A table without rows if nothing is covered."""
    of_target = where(study.benchmarks, target=target)
    covered = of_target[of_target["covered"] >= MIN_ITEMS]
    chosen = covered[covered["chosen"].astype(bool)]
    rows = []
    for original in where(covered, setting="original").to_dict("records"):
        same = where(chosen, benchmark=original["benchmark"], metric=original["metric"])
        rows.append(
            (
                original["benchmark"],
                _METRIC_NAMES[original["metric"]],
                f"{original['covered']:,} of {original['total']:,}",
                interval(original["score"], original["low"], original["high"]),
                *(
                    _marked(only(same, source=source, setting=setting))
                    for source in study.sources
                    for setting in _SETTINGS
                ),
            )
        )
    return Table(
        f"Scores of {title(target)}, and of its predictions at each pair's chosen passes.",
        ("Benchmark", "Metric", "covered", "original", *[*_SETTINGS.values()] * len(study.sources)),
        rows,
        labels=2,
        spans=(("", 4), *((f"From {title(source)}", 2) for source in study.sources)),
        note="Brackets are a 95% bootstrap interval over items. A star marks a score whose paired "
        f"95% interval against the original leaves out 0. A benchmark with under {MIN_ITEMS} "
        "covered items is left out.",
    )


def _marked(row: Any) -> str:
    if math.isnan(row["score"]):
        return fixed(row["score"])
    differs = row["delta_low"] > 0 or row["delta_high"] < 0
    return f"*{fixed(row['score'])}" if differs else fixed(row["score"])


def coverage(study: StudyTables) -> Table:
    """The share of the corpus that each file of vectors covers."""
    rows = [
        (
            row.target,
            *map(whole, (row.dimensions, row.words)),
            *map(percent, (row.word_share, row.token_share)),
        )
        for row in where(study.coverage, kind="file").itertuples()
    ]
    return Table(
        "Targets from files of vectors, and the words that they share with the corpus.",
        ("Target", "dimensions", "shared words", "of the vocabulary", "of its occurrences"),
        rows,
        note="Each is split, fitted and scored on its shared words alone, so its numbers of words "
        "differ from those above.",
    )


def further_parts_of_speech(study: StudyTables) -> Table:
    """The size of the effect of part of speech, on the words that decide that claim."""
    rows = []
    pairs = study.pairs if len(study.further_pos) else []
    for source, target in pairs:
        errors = where(study.further_pos, source=source, target=target)
        test = only(study.further_pos_anova, source=source, target=target)
        rows.append(
            (
                *(title(target), title(source)),
                *(fixed(only(errors, pos=pos)["rmse"]) for pos in paper.PARTS_OF_SPEECH),
                interval(*test[["eta2", "eta2_low", "eta2_high"]]),
            )
        )
    return Table(
        f"RMSE per dimension of the {study.judges}, by part of speech.",
        (*PAIR, *(f"{pos}s" for pos in paper.PARTS_OF_SPEECH), "η²"),
        rows,
        labels=2,
        note="η² is the share of the variance in words' errors that part of speech explains, with "
        "its 95% interval.",
    )


def parts_of_speech(study: StudyTables) -> Table:
    """Table 3: errors by part of speech."""
    rows, sizes = [], {}
    pairs = study.pairs if len(study.pos) else []
    for source, target in pairs:
        cells = [title(target), title(source)]
        published = paper.ERRORS_BY_POS.get((source, target), UNPUBLISHED)
        for pos, theirs in zip(paper.PARTS_OF_SPEECH, published, strict=True):
            found = only(study.pos, source=source, target=target, pos=pos)
            sizes[pos] = 0 if math.isnan(found["words"]) else found["words"]
            cells += [fixed(found["rmse_per_dim"]), fixed(theirs)]
        test = only(study.pos_anova, source=source, target=target)
        rows.append((*cells, fixed(test["f"], 2), p_value(test["p"]), p_value(test["p_holm"])))
    headings = (f"{pos.capitalize()}s ({sizes.get(pos, 0)})" for pos in paper.PARTS_OF_SPEECH)
    return Table(
        "Test RMSE per dimension, by the part of speech of a word's first WordNet sense.",
        (*PAIR, *("here", "publ.") * 4, "F", "p", "Holm p"),
        rows,
        labels=2,
        spans=(("", 2), *((heading, 2) for heading in headings), ("ANOVA", 3)),
        published=(3, 5, 7, 9),
        note="The number of test words is in brackets.",
        number=3,
    )


def polysemy(study: StudyTables) -> Table:
    """The correlation of senses and error."""
    rows = []
    pairs = [] if study.wordnet_gap else study.pairs
    for source, target in pairs:
        cells = [title(target), title(source)]
        for split in ("train", "test"):
            found = only(study.polysemy, source=source, target=target, split=split)
            cells += [whole(found["words"]), interval(*found[["rho", "low", "high"]])]
        rows.append(cells)
    return Table(
        "Spearman's correlation of a word's number of senses and its error, at like frequency.",
        (*PAIR, "words", "ρ", "words", "ρ"),
        rows,
        labels=2,
        spans=(("", 2), ("Training words", 2), ("Test words", 2)),
        note="Brackets are 95% intervals.",
    )


def ranks(study: StudyTables) -> Table:
    """The neighbour ranks of true vectors."""
    rows = []
    for source, target in study.pairs:
        cells = [title(target), title(source)]
        for split, band in (("train", "frequent"), ("train", "all"), ("test", "all")):
            found = only(study.ranks, source=source, target=target, split=split, band=band)
            cells += [whole(found["median_rank"]), percent(found["top100"])]
        rows.append(cells)
    frequent = where(study.ranks, band="frequent")["up_to"].max()
    return Table(
        "The rank of a word's true vector among the neighbours of its prediction.",
        (*PAIR, *("median", "in top 100") * 3),
        rows,
        labels=2,
        spans=(("", 2), (f"Training, top {frequent:,}", 2), ("Training, all", 2), ("Test", 2)),
        note=f"Ranks are by cosine, among all {study.facts['words']:,} words.",
    )


def groups(study: StudyTables) -> Table:
    """The permutation tests of the word groups."""
    rows = [
        (
            title(test.target),
            title(test.source),
            test.group,
            f"{test.words} of {test.listed}",
            *map(fixed, (test.cosine, test.chance, test.chance_high)),
            p_value(test.p),
        )
        for test in where(study.group_tests, source=study.featured[0]).itertuples()
    ]
    return Table(
        "The mean cosine between a group's rows of C, and between those of random groups.",
        (*PAIR, "Group", "words known", "cosine", "mean", "95th percentile", "p"),
        rows,
        labels=3,
        spans=(("", 5), ("Random groups", 2), ("", 1)),
        note="Random groups match the group's frequencies. A group needs three known words. The "
        "p-values are not adjusted. `tables/group_tests.tsv` has every source.",
    )


def word_table(study: StudyTables) -> SortableTable:
    """The words of Figure 1, or a selection of MAX_ROWS of them."""
    words = study.words[list(_WORD_COLUMNS)].dropna(axis="columns", how="all")
    note = "`tables/words.tsv` has the same words."
    if len(words) > MAX_ROWS:
        note = (
            f"These are {MAX_ROWS:,} of {len(words):,} words: all that are held out, the "
            "most frequent, those with the largest errors, and an even spread of the rest. "
            "`tables/words.tsv` has them all."
        )
        words = words.iloc[_selection(words)]
    whole_numbers = {name: "Int64" for name in ("neighbour_rank", "senses") if name in words}
    cells = words.round({"error": 4}).astype(whole_numbers).astype(object)
    return SortableTable(
        f"The words of Figure 1, {pair_title(*study.featured)}. Click a heading to sort.",
        [_WORD_COLUMNS[name] for name in words],
        cells.where(words.notna(), None).to_numpy().tolist(),
        note,
    )


def _selection(words: pd.DataFrame) -> list[int]:
    by_priority = np.concatenate(
        [
            np.flatnonzero(words["split"] != "train"),
            np.arange(MAX_ROWS // 3),
            np.argsort(-words["error"].to_numpy(), kind="stable")[: MAX_ROWS // 30],
        ]
    )
    first = pd.unique(by_priority)[:MAX_ROWS]
    rest = np.setdiff1d(np.arange(len(words)), first)
    spread = rest[np.linspace(0, len(rest) - 1, MAX_ROWS - len(first)).astype(int)]
    return sorted([*first, *spread])
