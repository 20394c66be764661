"""Semantic change over periods: distances from a reference period and from the previous period.

A linear trend misses a word that changes abruptly, or that changes and then reverts. Each period is
therefore also compared with the previous one. That distance is called a step. It is tested against
the steps of the baseline words, a sample of the corpus's common words.

A cell of the design is one period within one stratum, or simply a period if there are no strata.
In the design, a group is a period. In the output, however, the column `group` names a cell.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import Design, Term, choose_reference_group
from countbridge._contrast.direction import BAND_COLUMNS
from countbridge._contrast.table import baseline_range, compare_with_baseline, measure
from countbridge._stats.corrections import benjamini_hochberg

# `step_ordinary` is the step of an ordinary word: the median over the baseline words.
# `step_excess_q` is the q-value of the test that `step` exceeds it.
STEP_COLUMNS = ["step", "step_ordinary", "step_excess_q"]
TIMELINE_COLUMNS = [
    *("word", "group", "distance", "low", "high", "occurrences", "units", "reference"),
    *STEP_COLUMNS,
]


def step_table(corpus: EmbeddedCorpus, words: Sequence[str], threads: int) -> pd.DataFrame:
    """Test each word's step from every period to the next.

    The q-values are adjusted over all rows.
    """
    design = corpus.design
    cells = [cell for cell in range(len(design.cell_names)) if cell % len(design.group_names)]
    terms = [_period_term(design, cell, cell - 1) for cell in cells]
    table = compare_with_baseline(corpus, words, terms, None, threads)
    columns = {
        "word": table["word"],
        "group": [design.cell_names[cell] for cell in cells] * len(words),
        "previous": [design.cell_names[cell - 1] for cell in cells] * len(words),
        "change": table["change"],
        "step": table["distance"],
        "step_ordinary": table["ordinary"],
        "step_excess_q": benjamini_hochberg(table["excess_p"]),
    }
    return pd.DataFrame(columns)


def timeline_table(
    corpus: EmbeddedCorpus,
    word: str,
    document_means: DocumentMeans,
    period_steps: pd.DataFrame,
    threads: int,
) -> pd.DataFrame:
    """Tabulate a word's distance, step and frequency in every period, for the figure.

    The column `is_listed` marks the rows that belong in timeline.tsv. `trim_timeline` reduces the
    result to the contents of that file.
    """
    design = corpus.design
    table = pd.DataFrame(_distance_rows(corpus, word, document_means, threads))
    table = table.reindex(
        columns=[*TIMELINE_COLUMNS[: -len(STEP_COLUMNS)], *BAND_COLUMNS, "is_listed"]
    )
    counts = np.bincount(design.cells(document_means.occurrence_documents), minlength=len(table))
    table["per_million"] = 1e6 * counts / np.maximum(corpus.tokens_per_cell, 1)
    return table.merge(
        period_steps.loc[period_steps["word"] == word, ["group", *STEP_COLUMNS]], "left", "group"
    )


def trim_timeline(table: pd.DataFrame) -> pd.DataFrame:
    """Keep only the rows and columns that belong in timeline.tsv."""
    rows = table.loc[table["is_listed"], TIMELINE_COLUMNS].reset_index(drop=True)
    return rows.astype({"occurrences": int, "units": int})


def _distance_rows(
    corpus: EmbeddedCorpus, word: str, document_means: DocumentMeans, threads: int
) -> Iterator[dict[str, object]]:
    """Yield a row for each cell, with the word's distance from the reference period.

    By default, each stratum's reference is the first period in which enough sampling units (e.g.
    speakers) use the word. Earlier periods are then not measured.
    """
    design = corpus.design
    n_periods, names = len(design.group_names), design.cell_names
    for first_cell in range(0, len(names), n_periods):
        documents = document_means.documents[
            design.strata[document_means.documents] == first_cell // n_periods
        ]
        if design.reference is None:
            groups, units = design.groups[documents], design.unit_ids[documents]
            first_measured = reference = first_cell + choose_reference_group(groups, units)
        else:
            first_measured, reference = first_cell, first_cell + design.reference
        for cell in range(first_cell, first_cell + n_periods):
            row: dict[str, object] = {}
            if cell == reference:
                in_cell = documents[design.cells(documents) == cell]
                n_occurrences = np.count_nonzero(
                    design.cells(document_means.occurrence_documents) == cell
                )
                row = dict.fromkeys(["distance", *BAND_COLUMNS], 0.0)
                row |= {
                    "occurrences": n_occurrences,
                    "units": len(np.unique(design.unit_ids[in_cell])),
                }
            elif cell >= first_measured:
                term = _period_term(design, cell, reference)
                band = zip(BAND_COLUMNS, baseline_range(corpus, term, threads), strict=True)
                row = vars(measure(corpus, word, document_means, term)) | dict(band)
            # List every measured period, but omit the reference if it comes first: it has no step.
            is_listed = cell > first_measured or cell == first_measured != reference
            labels = {"word": word, "group": names[cell], "reference": names[reference]}
            yield row | labels | {"is_listed": is_listed}


def _period_term(design: Design, cell: int, reference: int) -> Term:
    """Return the term that compares two periods of the same stratum."""
    stratum, group = divmod(cell, len(design.group_names))
    name = f"{design.cell_names[cell]} vs {design.cell_names[reference]}"
    within = stratum if design.stratum_names else None
    return Term(name, group, reference % len(design.group_names), within)
