"""The HTML report of a contrast, with the findings first and the methods last.

Text that comes from the user, such as words and labels, is always rendered as plain text, never as
markup.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from countbridge._contrast import findings
from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.details import PASSAGE_COLUMNS
from countbridge._contrast.figures import MAX_PANELS
from countbridge._errors import escape_unprintable
from countbridge._report.blocks import (
    Block,
    Bullets,
    Chapter,
    Collapsible,
    KeyResult,
    Notice,
    Paragraph,
    Picture,
    Section,
    SortableTable,
    Summary,
    Table,
)
from countbridge._report.formatting import (
    format_fixed,
    format_integer,
    format_interval,
    format_p_value,
)
from countbridge._report.page import render_page, render_section
from countbridge._report.style import Images

_Tables = Mapping[str, pd.DataFrame]

_MAX_ROWS = 500
_COLUMN_DEFINITIONS = (
    "`distance` is the squared distance between the groups' mean embeddings, corrected for "
    "sampling noise, with its 95% confidence interval. If the groups do not differ, it is near 0 "
    "and may be negative. The same distance is measured for a sample of common words, the baseline "
    "words. Their median distance is the baseline. It is shown as `ordinary`, because it is the "
    "distance of an ordinary word. "
    "`excess_q` tests whether a word's distance exceeds the baseline, and `q` whether it differs "
    "significantly from 0. Both are Benjamini–Hochberg adjusted p-values. `change` is a score for "
    "ranking words, not a test. Units are the independent sources of text, such as documents or "
    "speakers, and standard errors are clustered by unit."
)
_PASSAGES_TEXT = (
    "A word's embedding is estimated from its contexts, so a difference may reflect topic or style "
    "as well as word sense. Read the passages before you interpret it."
)
_INTERVALS_CAPTION = "Error bars are 95% confidence intervals."
_BAND_CAPTION = (
    f"{_INTERVALS_CAPTION} The band shows where the word would lie if it shifted from its value in "
    "the reference group as the baseline words do. It covers 95% of their shifts. A circle marks a "
    "difference that exceeds the baseline."
)
_CAPTIONS = {
    "axes": f"Each word's position between the two poles of a semantic axis. {_BAND_CAPTION}",
    "similarity": f"Cosine similarity of each word to each concept. {_BAND_CAPTION}",
    "intervals": f"Each word's semantic distance, with the baseline. {_INTERVALS_CAPTION}",
    "timeline": f"Semantic change from the reference period, for up to {MAX_PANELS} words. "
    f"{_INTERVALS_CAPTION} The band covers 95% of baseline words. A thick line marks a step "
    "between consecutive periods that exceeds the baseline.",
}
_STEPS_TEXT = (
    "A linear trend misses a word that changes abruptly, or that changes and then reverts. Each "
    "period is therefore also compared with the previous one. That distance is called a step, and "
    "`timeline.tsv` lists the steps."
)
_SIMILARITY_TEXT = (
    "Cosine similarity is 1 for vectors that point the same way, and 0 for unrelated ones. It is "
    "corrected for sampling noise, which would otherwise lower it in small groups. A rare "
    "concept's vector is unreliable, and the confidence intervals do not include that uncertainty, "
    "so check how often each concept occurs."
)
_AXES_TEXT = (
    "A semantic axis is the direction from one set of words to another. A score is the mean cosine "
    "of a word's occurrences with the axis, so a higher score is closer to the set that is listed "
    "first. Zero is not a neutral point, so compare groups rather than signs. Groups differ in "
    "style, so even the baseline words shift along an axis. A word exceeds the baseline only if "
    "its shift stands out from those of the baseline words."
)


def render_report(
    corpus: EmbeddedCorpus,
    tables: _Tables,
    top_rows: pd.DataFrame,
    figures: Mapping[str, Images],
    settings: Mapping[str, Any],
) -> str:
    """Render report.html, featuring `top_rows`, which is a subset of `tables["contrasts"]`."""
    table = tables["contrasts"]
    pictures = {
        name: Picture(figures[name]["svg"], caption)
        for name, caption in _CAPTIONS.items()
        if name in figures
    }
    summary = Summary(
        findings.write_introduction(corpus, table),
        findings.main_findings(corpus, tables),
        pictures.pop(findings.choose_lead_figure(tables)),
    )

    def select_pictures(*names: str) -> list[Block]:
        return [pictures[name] for name in names if name in pictures]

    chapters = {
        "Which words differ?": list(_contrast_blocks(table, top_rows, select_pictures("intervals")))
    }
    if "steps" in tables:
        chapters["When does a word change?"] = [
            KeyResult(findings.summarise_steps(tables["steps"])),
            Paragraph(_STEPS_TEXT),
            *select_pictures("timeline"),
            *_step_blocks(findings.steps_above_baseline(tables["steps"])),
        ]
    if "similarity" in tables:
        chapters["Which concepts is a word similar to?"] = [
            KeyResult(findings.summarise_similarity(tables["similarity"])),
            Paragraph(_SIMILARITY_TEXT),
            *select_pictures("similarity"),
            _similarity_or_axis_table(
                "All cosine similarities", tables["similarity"], "concept", "cosine"
            ),
        ]
    if "axes" in tables:
        chapters["Where does a word lie on a semantic axis?"] = [
            KeyResult(findings.summarise_axes(tables["axes"])),
            Paragraph(_AXES_TEXT),
            *select_pictures("axes"),
            _similarity_or_axis_table("All axis scores", tables["axes"], "axis", "score"),
        ]
    featured_words = findings.select_featured_words(tables, top_rows)
    word_sections = [_word_section(word, tables) for word in featured_words]
    chapters["In which contexts does each word occur?"] = [
        Paragraph(_PASSAGES_TEXT),
        *word_sections,
    ]
    section = Section(
        escape_unprintable(f"Semantic differences by {corpus.spec.predictor_name}"),
        [summary],
        [Chapter(title, blocks) for title, blocks in chapters.items()],
    )
    title = escape_unprintable(corpus.documents.title)
    return render_page(title, [render_section(section)], _methods_chapter(corpus, settings))


def _contrast_blocks(
    table: pd.DataFrame, top_rows: pd.DataFrame, pictures: list[Block]
) -> Iterator[Block]:
    """Yield the contents of the chapter "Which words differ?"."""
    yield KeyResult(findings.summarise_baseline_test(table))
    if n_untested := table["p"].isna().sum():
        yield Notice(
            f"{n_untested:,} of {len(table):,} rows could not be tested. Their `note` says why."
        )
    header = ["word", "term", "distance [95% CI]", "ordinary", "excess_q", "q", "change"]
    rows = [
        [
            *map(escape_unprintable, (row.word, row.term)),
            *(format_interval(row.distance, row.low, row.high), format_fixed(row.ordinary)),
            *(format_p_value(row.excess_q), format_p_value(row.q), format_fixed(row.change)),
            *(format_integer(row.occurrences), format_integer(row.units)),
        ]
        for row in top_rows.itertuples()
    ]
    shows_all = len(top_rows) == table["distance"].count()
    caption = "Comparisons" if shows_all else f"The top {len(top_rows)} rows by change"
    yield Table(
        caption, [*header, "occurrences", "units"], rows, n_text_columns=2, note=_COLUMN_DEFINITIONS
    )
    if len(rows_with_notes := top_rows[top_rows["note"] != ""]):
        cells = (
            rows_with_notes[["word", "term", "note"]].map(escape_unprintable).to_numpy().tolist()
        )
        yield Table("Notes", ["word", "term", "note"], cells, n_text_columns=3)
    yield from pictures
    if len(top_rows) < len(table):
        rounded = table.round(
            dict.fromkeys(table, 3) | dict.fromkeys(("p", "q", "excess_p", "excess_q"), 6)
        )
        cells = rounded.astype(object).where(table.notna(), None).to_numpy().tolist()
        yield Collapsible(
            "All rows", [SortableTable("Click a heading to sort.", list(table), cells)]
        )


def _step_blocks(steps: pd.DataFrame) -> Iterator[Table]:
    """Yield a table of the steps that exceed the baseline, if there are any."""
    rows = [
        [
            *map(escape_unprintable, (row.word, row.previous, row.group)),
            *(
                format_fixed(row.step),
                format_fixed(row.step_ordinary),
                format_p_value(row.step_excess_q),
            ),
        ]
        for row in steps.head(_MAX_ROWS).itertuples()
    ]
    if rows:
        header = ["word", "from", "to", "step", "ordinary", "excess_q"]
        note = f"Only the first {_MAX_ROWS} steps are shown." if len(steps) > _MAX_ROWS else ""
        yield Table(
            "Steps that exceed the baseline",
            header,
            rows,
            n_text_columns=3,
            note=note,
            collapsed=True,
        )


def _similarity_or_axis_table(
    caption: str, table: pd.DataFrame, label_column: str, value_column: str
) -> Table:
    """Build a table of each word's similarity to concepts, or of its scores on semantic axes.

    `label_column` is the column that names the concept or axis.
    """
    count_columns = list(table.filter(["units", "concept_occurrences"]))
    rows = [
        [
            *map(escape_unprintable, (row["word"], row[label_column], row["group"], row["note"])),
            format_interval(row[value_column], row["low"], row["high"]),
            format_interval(row["difference"], row["difference_low"], row["difference_high"]),
            *(
                format_fixed(row["ordinary"]),
                format_p_value(row["excess_q"]),
                format_p_value(row["q"]),
            ),
            *(format_integer(row[column]) for column in count_columns),
        ]
        for row in table.head(_MAX_ROWS).to_dict("records")
    ]
    header = [
        "word",
        label_column,
        "group",
        "note",
        f"{value_column} [95% CI]",
        "difference [95% CI]",
    ]
    header += ["ordinary", "excess_q", "q"]
    note = (
        "`difference` is the word's value in this group minus its value in the reference group. "
        "`ordinary` is the `difference` for an ordinary word: the median among the baseline words. "
        "`excess_q` tests whether the word's `difference` exceeds this baseline, and `q` whether "
        "it differs significantly from 0."
    )
    if len(table) > _MAX_ROWS:
        note += f" These are the first {_MAX_ROWS} of {len(table):,} rows."
    header += [column.replace("_", " ") for column in count_columns]
    return Table(caption, header, rows, n_text_columns=4, note=note, collapsed=True)


def _word_section(word: str, tables: _Tables) -> Collapsible:
    """Build a collapsible section with one word's neighbours and typical passages."""
    neighbour_rows, passage_rows = (
        table[table["word"] == word] for table in (tables["neighbours"], tables["passages"])
    )
    neighbours = [
        [
            escape_unprintable(group),
            *(
                escape_unprintable(", ".join(rows.loc[rows["kind"] == kind, "neighbour"]))
                for kind in ("nearest", "distinctive")
            ),
        ]
        for group, rows in neighbour_rows.groupby("group", sort=False)
    ]
    covariates = list(passage_rows.columns[len(PASSAGE_COLUMNS) :])
    passages = [
        [
            escape_unprintable(row["group"]),
            f"… {escape_unprintable(row['passage'])} …",
            escape_unprintable(", ".join(f"{name}: {row[name]}" for name in covariates)),
            escape_unprintable(f"{row['file']}:{row['line']}"),
        ]
        for row in passage_rows.to_dict("records")
    ]
    name = escape_unprintable(word)
    blocks = [
        Table(
            f"Neighbours of {name}",
            ["Group", "Nearest", "Distinctive (nearer than in other groups)"],
            neighbours,
            n_text_columns=3,
        ),
        Table(
            f"Typical passages with {name}",
            ["Group", "Passage", "Covariates", "File and line"],
            passages,
            n_text_columns=4,
        ),
    ]
    return Collapsible(name, blocks)


def _methods_chapter(corpus: EmbeddedCorpus, settings: Mapping[str, Any]) -> Chapter:
    rows = [
        [
            name,
            escape_unprintable(", ".join(value) if isinstance(value, list) else str(value))
            or "none",
        ]
        for name, value in settings.items()
    ]
    paragraph, references = findings.write_methods(corpus, settings)
    settings_table = Table("Settings", ["Name", "Value"], rows, n_text_columns=2, collapsed=True)
    return Chapter(
        "Methods and references", [settings_table, Paragraph(paragraph), Bullets(references)]
    )
