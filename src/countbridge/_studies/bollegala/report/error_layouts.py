"""The tables of hyperparameters and errors. Those that the paper has stand beside its values."""

import math
from typing import Any

from countbridge._report.blocks import Table
from countbridge._report.numbers import BLANK, fixed, interval, p_value, percent, power, whole
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import title
from countbridge._studies.bollegala.study import Study, only, where

_PAIR = ("Target", "Source")
_UNPUBLISHED = (math.nan,) * 4
_METHODS = {
    "sgd": "SGD",
    "exact": "exact",
    "sgd_unit": "unit rows",
    "mean": "mean",
    "zero": "zero",
    "rand": "Rand",
}
_INTERVALS = "Brackets are 95% bootstrap intervals over words."


def hyperparameters(study: Study) -> Table:
    """Table 1: the chosen λ and passes."""
    rows = []
    for source, target in study.pairs:
        ours = only(study.hyperparameters, source=source, target=target)
        l2, passes = paper.HYPERPARAMETERS.get((source, target), _UNPUBLISHED[:2])
        values = power(ours["l2"]), whole(ours["passes"]), power(l2), whole(passes)
        rows.append((title(target), title(source), *values))
    grid = study.tuning
    at_an_end = study.hyperparameters["l2"].isin([grid["l2"].min(), grid["l2"].max()]).sum()
    return Table(
        "Table 1. The penalty λ and the number of passes, chosen on the validation words.",
        (*_PAIR, "λ", "passes", "λ", "passes"),
        rows,
        labels=2,
        spans=(("", 2), ("Here", 2), ("Published", 2)),
        published=(4, 5),
        note=f"The grid has λ from {power(grid['l2'].min())} to {power(grid['l2'].max())}, per "
        f"training word. The longest trial took {grid['passes'].max()} passes. The choice of λ is "
        f"at an end of the grid in {at_an_end} of {len(rows)} pairs.",
    )


def errors(study: Study) -> Table:
    """Table 2: the errors of the map and of a random projection."""
    rows = []
    for source, target in study.pairs:
        ours = where(study.rmse, source=source, target=target)
        published = paper.ERRORS.get((source, target), _UNPUBLISHED)
        cells = [title(target), title(source)]
        for (method, split), theirs in zip(paper.ERROR_COLUMNS, published, strict=True):
            found = only(ours, method=method, split=split)
            cells += [fixed(found["rmse_per_dim"]), fixed(theirs)]
        rows.append(cells)
    headings = ("Map, test", "Map, train", "Rand, test", "Rand, train")
    return Table(
        "Table 2. RMSE per dimension of the map, and of a random projection.",
        (*_PAIR, *("here", "published") * 4),
        rows,
        labels=2,
        spans=(("", 2), *((heading, 2) for heading in headings)),
        published=(3, 5, 7, 9),
        note="Rand is the standard Gaussian projection that the paper describes, so it grows with "
        "the source's rows. The published Rand does not, and must have been scaled. Errors depend "
        "on the length of the trained vectors: compare their order, not their size.",
    )


def baselines(study: Study) -> Table:
    """SGD beside the exact solver, the mean vector and the zero vector."""
    rows = []
    for source, target in study.pairs:
        tests = where(study.rmse, source=source, target=target, split="test")
        sgd, exact, mean, zero = (only(tests, method=m) for m in ("sgd", "exact", "mean", "zero"))
        chosen = only(study.hyperparameters, source=source, target=target)
        solved = (power(chosen.get(name, math.nan)) for name in ("exact_l2", "exact_residual"))
        values = (*_fit(sgd), *_fit(exact), *solved, fixed(mean["rmse"]), fixed(zero["rmse"]))
        rows.append((title(target), title(source), *values))
    return Table(
        "Test RMSE beside the exact ridge solution, and two baselines that ignore the word.",
        (*_PAIR, "RMSE", "R²", "RMSE", "R²", "λ", "residual", "mean", "zero"),
        rows,
        labels=2,
        spans=(("", 2), ("SGD", 2), ("Exact", 4), ("Baseline's RMSE", 2)),
        note="RMSE is here the paper's equation 11, which sums over dimensions. R² is against the "
        "mean training vector. The exact solver picks its own λ, and its relative residual shows "
        f"how far it converged. {_INTERVALS}",
    )


def outliers(study: Study) -> Table:
    """Each pair's worst test word."""
    rows = [
        (
            *(title(row.target), title(row.source), row.word, whole(row.rank)),
            *(fixed(row.error), percent(row.share), fixed(row.median_error)),
        )
        for row in study.outliers.itertuples()
    ]
    return Table(
        "The test word with the largest error, and its share of the squared test error.",
        (*_PAIR, "Word", "frequency rank", "error", "share", "median word's error"),
        rows,
        labels=3,
        folded=True,
    )


def unit_rows(study: Study) -> Table:
    """Errors with source rows as they are, and at unit length."""
    rows = []
    for source, target in study.pairs:
        plain, unit = (
            only(table, source=source, target=target, method="sgd", split="test")
            for table in (study.rmse, study.rmse_unit)
        )
        test = only(
            study.paired, source=source, target=target, method="sgd", rival_method="sgd_unit"
        )
        rows.append((title(target), title(source), *_fit(plain), *_fit(unit), *_difference(test)))
    return Table(
        "Test RMSE again, with each source row scaled to unit length and λ and passes tuned anew.",
        (*_PAIR, "RMSE", "R²", "RMSE", "R²", "RMSE", "p"),
        rows,
        labels=2,
        spans=(("", 2), ("As they are", 2), ("Unit length", 2), ("Paired gain", 2)),
        note=_INTERVALS,
    )


def paired_sources(study: Study) -> Table:
    """Each source against each other one."""
    tests = study.paired[study.paired["source"] != study.paired["rival_source"]]
    rows = []
    for test in where(tests, method="sgd").to_dict("records"):
        names = {column: test[column] for column in ("target", "source", "rival_source")}
        unit = only(tests, method="sgd_unit", **names)
        contest = f"{title(test['source'])} − {title(test['rival_source'])}"
        rows.append((title(test["target"]), contest, *_difference(test), *_difference(unit)))
    return Table(
        "Paired differences in test RMSE between sources. A negative one favours the first.",
        ("Target", "Sources", "difference", "p", "difference", "p"),
        rows,
        labels=2,
        spans=(("", 2), ("Rows as they are", 2), ("Unit-length rows", 2)),
        note="The p-values are two-sided, not adjusted, and no smaller than the resamples allow.",
    )


def paired_methods(study: Study) -> Table:
    """SGD against each other method."""
    tests = study.paired[study.paired["method"] != study.paired["rival_method"]]
    rows = [
        (title(t["target"]), title(t["source"]), _METHODS[t["rival_method"]], *_difference(t))
        for t in tests.to_dict("records")
    ]
    return Table(
        "Paired differences in test RMSE: SGD minus each other method.",
        (*_PAIR, "Method", "difference", "p"),
        rows,
        labels=3,
        folded=True,
    )


def parts_of_speech(study: Study) -> Table:
    """Table 3: errors by part of speech."""
    rows, sizes = [], {}
    for source, target in study.pairs if len(study.pos) else ():
        cells = [title(target), title(source)]
        published = paper.ERRORS_BY_POS.get((source, target), _UNPUBLISHED)
        for pos, theirs in zip(paper.PARTS_OF_SPEECH, published, strict=True):
            found = only(study.pos, source=source, target=target, pos=pos)
            sizes[pos] = 0 if math.isnan(found["words"]) else found["words"]
            cells += [fixed(found["rmse_per_dim"]), fixed(theirs)]
        test = only(study.pos_anova, source=source, target=target)
        rows.append((*cells, fixed(test["f"], 2), p_value(test["p"]), p_value(test["p_holm"])))
    headings = (f"{pos.capitalize()}s ({sizes.get(pos, 0)})" for pos in paper.PARTS_OF_SPEECH)
    return Table(
        "Table 3. Test RMSE per dimension, by the part of speech of a word's first WordNet sense.",
        (*_PAIR, *("here", "publ.") * 4, "F", "p", "Holm p"),
        rows,
        labels=2,
        spans=(("", 2), *((heading, 2) for heading in headings), ("ANOVA", 3)),
        published=(3, 5, 7, 9),
        note="The number of test words is in brackets. Of a word's first senses as noun, verb, "
        "adjective and adverb, the one that WordNet has most often tagged counts.",
    )


def polysemy(study: Study) -> Table:
    """The correlation of senses and error."""
    rows = []
    for source, target in () if study.wordnet_gap else study.pairs:
        cells = [title(target), title(source)]
        for split in ("train", "test"):
            found = only(study.polysemy, source=source, target=target, split=split)
            cells += [whole(found["words"]), interval(*found[["rho", "low", "high"]])]
        rows.append(cells)
    return Table(
        "Spearman's correlation of a word's number of senses and its error, at like frequency.",
        (*_PAIR, "words", "ρ", "words", "ρ"),
        rows,
        labels=2,
        spans=(("", 2), ("Training words", 2), ("Test words", 2)),
        note="Brackets are 95% intervals.",
    )


def ranks(study: Study) -> Table:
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
        (*_PAIR, *("median", "in top 100") * 3),
        rows,
        labels=2,
        spans=(("", 2), (f"Training, top {frequent:,}", 2), ("Training, all", 2), ("Test", 2)),
        note=f"Ranks are by cosine, among all {study.facts['words']:,} words.",
    )


def groups(study: Study) -> Table:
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
        (*_PAIR, "Group", "words known", "cosine", "mean", "95th percentile", "p"),
        rows,
        labels=3,
        spans=(("", 5), ("Random groups", 2), ("", 1)),
        note="Random groups match the group's frequencies. A group needs three known words. The "
        "p-values are not adjusted. `tables/group_tests.tsv` has every source.",
    )


def _fit(row: Any) -> tuple[str, str]:
    return interval(*row[["rmse", "rmse_low", "rmse_high"]]), fixed(row["r2"], 2)


def _difference(test: Any) -> tuple[str, str]:
    if math.isnan(test["difference"]):
        return BLANK, BLANK
    return interval(test["difference"], test["low"], test["high"], sign="+"), p_value(test["p"])
