"""A word's course over the periods of a number: its distance from the first, and its steps.

A trend misses a word that changes once, or that changes and returns. So each period is also tested
against the one before it, with the test against ordinary words.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import Design, Term, reference_group
from countbridge._contrast.direction import BAND
from countbridge._contrast.table import against_ordinary, measure, ordinary_range
from countbridge._stats.corrections import false_discovery_rates

STEPS = ["step", "step_ordinary", "step_excess_q"]
TIMELINE = [
    *("word", "group", "distance", "low", "high", "occurrences", "units", "reference"),
    *STEPS,
]


def step_table(corpus: EmbeddedCorpus, words: Sequence[str], threads: int) -> pd.DataFrame:
    """Test each word's periods against the `previous` ones. The q-values span all rows."""
    design = corpus.design
    cells = [cell for cell in range(len(design.cell_names)) if cell % len(design.group_names)]
    terms = [_term(design, cell, cell - 1) for cell in cells]
    table = against_ordinary(corpus, words, terms, None, threads)
    columns = {
        "word": table["word"],
        "group": [design.cell_names[cell] for cell in cells] * len(words),
        "previous": [design.cell_names[cell - 1] for cell in cells] * len(words),
        "change": table["change"],
        "step": table["distance"],
        "step_ordinary": table["ordinary"],
        "step_excess_q": false_discovery_rates(table["excess_p"]),
    }
    return pd.DataFrame(columns)


def timeline(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, steps: pd.DataFrame, threads: int
) -> pd.DataFrame:
    """Describe every period, for the figure. `listed_rows` takes what timeline.tsv has."""
    design = corpus.design
    table = pd.DataFrame(_distances(corpus, word, sample, threads))
    table = table.reindex(columns=[*TIMELINE[: -len(STEPS)], *BAND, "is_listed"])
    uses = np.bincount(design.cells(sample.use_documents), minlength=len(table))
    table["per_million"] = 1e6 * uses / np.maximum(corpus.cell_tokens, 1)
    return table.merge(steps.loc[steps["word"] == word, ["group", *STEPS]], "left", "group")


def listed_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows and columns of timeline.tsv."""
    rows = table.loc[table["is_listed"], TIMELINE].reset_index(drop=True)
    return rows.astype({"occurrences": int, "units": int})


def _distances(
    corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, threads: int
) -> Iterator[dict[str, object]]:
    """By default, the reference is the first period in which enough units use the word."""
    design = corpus.design
    periods, names = len(design.group_names), design.cell_names
    for first in range(0, len(names), periods):
        documents = sample.documents[design.strata[sample.documents] == first // periods]
        if design.reference is None:
            groups, units = design.groups[documents], design.units[documents]
            start = reference = first + reference_group(groups, units)
        else:
            start, reference = first, first + design.reference
        for cell in range(first, first + periods):
            row: dict[str, object] = {}
            if cell == reference:  # it is listed only if it has a step
                inside = documents[design.cells(documents) == cell]
                uses = np.count_nonzero(design.cells(sample.use_documents) == cell)
                row = dict.fromkeys(["distance", *BAND], 0.0)
                row |= {"occurrences": uses, "units": len(np.unique(design.units[inside]))}
            elif cell >= start:
                term = _term(design, cell, reference)
                band = zip(BAND, ordinary_range(corpus, term, threads), strict=True)
                row = vars(measure(corpus, word, sample, term)) | dict(band)
            is_listed = cell > start or cell == start != reference
            labels = {"word": word, "group": names[cell], "reference": names[reference]}
            yield row | labels | {"is_listed": is_listed}


def _term(design: Design, cell: int, reference: int) -> Term:
    stratum, group = divmod(cell, len(design.group_names))
    name = f"{design.cell_names[cell]} vs {design.cell_names[reference]}"
    within = stratum if design.stratum_names else None
    return Term(name, group, reference % len(design.group_names), within)
