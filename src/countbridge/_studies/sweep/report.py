"""Build sweep.html, which shows how each swept config key affects the Bollegala study.

A run repeats the study with one combination of the swept values. The page compares two results
across runs: the R² of each map from a count matrix (source) to an embedding (target), and the
verdict on whether each claim holds.
"""

from collections.abc import Iterator, Sequence

from countbridge._report.blocks import (
    Block,
    Chapter,
    KeyResult,
    Links,
    Notice,
    Paragraph,
    Picture,
    Section,
    Summary,
    Table,
)
from countbridge._report.formatting import format_fixed, format_integer, format_list, format_range
from countbridge._studies.bollegala.paper import format_name, format_pair
from countbridge._studies.bollegala.summaries import describe_vectors
from countbridge._studies.bollegala.tables import select_rows
from countbridge._studies.claims import solver_disagreements
from countbridge._studies.outputs import sweep_figure_name
from countbridge._studies.page import Report
from countbridge._studies.sweep.figure import SweepTables, draw_sweep

_MAX_KEYS_IN_SUMMARY = 3
_MIN_RELIABLE_WORDS = 100


def sweep_report(tables: SweepTables, keys: Sequence[str]) -> Report:
    """Build the sweep's report section, with one figure per swept key."""
    figures = {sweep_figure_name(key): draw_sweep(tables, key) for key in keys}
    pictures = {
        key: Picture(figures[sweep_figure_name(key)]["svg"], _caption(key, keys)) for key in keys
    }
    chapters = [
        Chapter(f"What does {key} change?", list(_key_chapter(tables, key, keys, pictures[key])))
        for key in keys
    ]
    chapters += [
        Chapter("Which verdicts change?", list(_verdict_chapter(tables))),
        Chapter("What did each run find?", list(_runs_chapter(tables, keys))),
    ]
    summary = list(_summary_blocks(tables, keys, pictures[keys[0]]))
    return Report(
        Section(f"How do the maps change with {format_list(keys)}?", summary, chapters), figures, {}
    )


def _summary_blocks(tables: SweepTables, keys: Sequence[str], picture: Picture) -> Iterator[Block]:
    sources, targets = map(dict.fromkeys, zip(*tables.pairs, strict=True))
    n_test_words = tables.errors["words"]
    test_words = f"{format_range(n_test_words, format_integer)} unseen words"
    if "seed" not in keys:  # the seed determines which words are unseen
        test_words = f"the same {test_words}"
    findings = [
        _describe_best_run(tables, keys),
        *(_describe_effect(tables, key) for key in keys[:_MAX_KEYS_IN_SUMMARY]),
    ]
    if len(keys) < _MAX_KEYS_IN_SUMMARY and len(tables.sweep_scores):
        findings.append(_describe_shortfall(tables, keys[0]))
    yield Summary(
        f"This sweep has {len(tables.sweep_runs)} runs of the study of Bollegala et al. (2017), "
        f"with different settings. {describe_vectors(sources, targets)} Each run fitted linear "
        "maps from the counts to the trained vectors. The maps are compared on "
        f"{test_words}. R² is the fraction of the variance in those words' vectors that a map "
        "explains: 1 is perfect, and 0 is no better than predicting the mean vector.",
        [*findings, _describe_verdict_changes(tables)],
        picture,
    )
    if (fewest := n_test_words.min()) < _MIN_RELIABLE_WORDS:
        yield Notice(f"The runs have as few as {fewest} unseen words in common, so R² is noisy.")


def _caption(key: str, keys: Sequence[str]) -> str:
    plot_note = (
        "Points are means over the other swept keys."
        if len(keys) > 1
        else "Bars are 95% confidence intervals."
    )
    return (
        f"Results at each value of `{key}`. {plot_note} In (a), an arrow marks an R² that is too "
        "low to plot. In (b), the shortfall is the word similarity score of the trained vectors "
        "minus that of the predicted vectors. The benchmark words are either in the map's training "
        "set (in-sample) or held out. Panel (c) shows the verdicts on the paper's claims, and on "
        "two claims of our own."
    )


def _format_r2(value: float) -> str:
    return "below 0" if value < 0 else format_fixed(value, 2)


def _describe_best_run(tables: SweepTables, keys: Sequence[str]) -> str:
    errors = tables.errors.dropna(subset="r2")
    if errors.empty:
        return "The runs have no unseen words in common, so their maps cannot be compared."
    best = errors.loc[errors["r2"].idxmax()]
    return (
        f"The highest R² is {_format_r2(best['r2'])}, from {format_name(best['source'])} to "
        f"{format_name(best['target'])}, with {format_list(f'{key} {best[key]}' for key in keys)}."
    )


def _describe_effect(tables: SweepTables, key: str) -> str:
    """Return a sentence on how each source's R² changes from a key's first value to its last.

    R² is averaged over the targets and the other swept keys.
    """
    values = tables.values(key)
    r2 = tables.errors.pivot_table("r2", "source", key, sort=False).reindex(columns=values)
    endpoints = r2.iloc[:, [0, -1]].dropna()
    if len(values) == 1 or endpoints.empty:
        phrases = (f"{_format_r2(mean)} at {value}" for value, mean in r2.max().items())
        return f"Across values of {key}, the best source's mean R² is {format_list(phrases)}."
    changes = []
    for source, first, last in endpoints.itertuples():
        change = f"goes from {_format_r2(first)} to {_format_r2(last)}"
        if _format_r2(first) == _format_r2(last):
            change = f"stays at {_format_r2(first)}" if first >= 0 else "stays below 0"
        changes.append(f"{change} for {format_name(source)}")
    return f"As {key} goes from {values[0]} to {values[-1]}, mean R² {format_list(changes)}."


def _describe_shortfall(tables: SweepTables, key: str) -> str:
    means = select_rows(tables.sweep_scores, setting="held_out").groupby(key)["shortfall"].mean()
    phrases = (
        f"{format_fixed(means[value])} at {value}" for value in tables.values(key) if value in means
    )
    return (
        "Word similarity is scored by correlation with human ratings. For unseen words, the "
        "shortfall is the trained vectors' score minus that of the vectors predicted from LOG. "
        f"Across values of {key}, it is {format_list(phrases)}."
    )


def _describe_verdict_changes(tables: SweepTables) -> str:
    n_verdicts = tables.sweep_claims.groupby("claim", sort=False)["verdict"].nunique()
    n_claims = len(n_verdicts)
    unstable_claims = [f"“{claim}”" for claim in n_verdicts.index[n_verdicts > 1]]
    if not unstable_claims:
        return f"All {n_claims} claims get the same verdict in every run."
    return (
        f"The verdict changes between runs for {len(unstable_claims)} of {n_claims} claims: "
        f"{format_list(unstable_claims)}."
    )


def _key_chapter(
    tables: SweepTables, key: str, keys: Sequence[str], picture: Picture
) -> Iterator[Block]:
    yield KeyResult(_describe_effect(tables, key))
    if key != keys[0]:  # the first key's figure is already in the summary
        yield picture
    values = tables.values(key)
    r2 = tables.errors.groupby(["source", "target", key])["r2"].mean().unstack(key)
    rows = [(format_pair(*pair), *map(format_fixed, r2.loc[pair, values])) for pair in tables.pairs]
    yield Table(f"R² of each map, by `{key}`", ("Map", *values), rows, collapsed=True)


def _verdict_chapter(tables: SweepTables) -> Iterator[Block]:
    yield KeyResult(_describe_verdict_changes(tables))
    yield Paragraph(
        "Each run judges the claims on its own unseen words, whether or not the other runs share "
        "them. The claims are explained in each run's report. A verdict is unclear if the evidence "
        "neither supports nor contradicts the claim."
    )
    for claim, runs in tables.sweep_claims.groupby("claim", sort=False):
        rows = [
            (row.run, row.verdict, " ".join([row.measured, *solver_disagreements(row)]))
            for row in runs.itertuples()
        ]
        yield Table(claim, ("Run", "Verdict", "Measured"), rows, n_text_columns=3, collapsed=True)


def _runs_chapter(tables: SweepTables, keys: Sequence[str]) -> Iterator[Block]:
    yield KeyResult("Each run has its own report, tables and figures.")
    links = {}
    for run in tables.sweep_runs.to_dict("records"):
        settings = ", ".join(f"{key} {run[key]}" for key in keys)
        size = f"{run['words']:,} words, covering {run['tokens']:,} tokens"
        links[f"{settings} ({size})"] = f"runs/{run['run']}/report.html"
    yield Links(links)
