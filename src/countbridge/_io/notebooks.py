"""The summary that an object shows of itself in Jupyter."""

from html import escape
from typing import Any

from countbridge._errors import printable

_ROWS = 10


def summary_html(title: str, table: Any, note: str = "") -> str:
    """A heading, the first rows of a DataFrame, and a note. Users' words stay plain text."""
    shown = table.head(_ROWS).map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
    more = f"The first {_ROWS} of {len(table):,} rows. " if len(table) > _ROWS else ""
    return (
        # These classes keep `$x$` from being set as a formula.
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>'
        f"{shown.to_html(index=False, na_rep='', float_format=_number, border=0)}"
        f"<p>{escape(more + note)}</p></div>"
    )


def _number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
