"""HTML summaries of result objects for Jupyter."""

from html import escape
from typing import Any

from countbridge._errors import escape_unprintable

_MAX_ROWS = 10


def summary_html(title: str, table: Any, note: str = "") -> str:
    """Render a title, the first rows of a DataFrame and a note as HTML, escaping all text."""
    head = table.head(_MAX_ROWS).map(
        lambda cell: escape_unprintable(cell) if isinstance(cell, str) else cell
    )
    truncation_note = (
        f"The first {_MAX_ROWS} of {len(table):,} rows. " if len(table) > _MAX_ROWS else ""
    )
    return (
        # These classes stop MathJax from rendering `$x$` as a formula.
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>'
        f"{head.to_html(index=False, na_rep='', float_format=_format_number, border=0)}"
        f"<p>{escape(truncation_note + note)}</p></div>"
    )


def _format_number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
