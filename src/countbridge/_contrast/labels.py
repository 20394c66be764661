"""Reads a column of cells as numbers, or else as labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.spreadsheets import mostly

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].*)?)?")


@dataclass(frozen=True, eq=False)
class Labels:
    """Each cell's place among the distinct `names`, which are in sorted order."""

    codes: NDArray[np.intp]
    names: list[str]
    numbers: NDArray[np.float64] | None = None  # of the names, if all are numbers or dates


def read_labels(column: str, cells: Sequence[str]) -> Labels:
    """Cells that differ only in case or spaces are one label, spelt in its commonest way."""
    names: dict[str, str] = {}
    merged = {
        cell: names.setdefault(
            unicodedata.normalize("NFC", " ".join(cell.casefold().split())), cell
        )
        for cell, _ in Counter(cells).most_common()
    }
    if pairs := [f"{cell!r:.40} as {name!r:.40}" for cell, name in merged.items() if cell != name]:
        more = f", and {len(pairs) - 3:,} more" if len(pairs) > 3 else ""
        warn(f"column {column!r}: took {', '.join(pairs[:3])}{more}")
    ordered = [names[key] for key in sorted(names)]
    places = {name: at for at, name in enumerate(ordered)}
    return Labels(np.array([places[merged[cell]] for cell in cells], np.intp), ordered)


def read_values(column: str, cells: Sequence[str]) -> Labels:
    """As `read_labels`, but numbers and dates such as 1999-12-31 go by their value."""
    labels = read_labels(column, cells)
    numbers = _numbers(labels.names)
    is_number = np.isfinite(numbers)
    if not is_number.all():
        if is_number.sum() > 5 and mostly(is_number):
            raise CountbridgeError(
                f"column {column!r}: has numbers, but also {labels.names[is_number.argmin()]!r:.40}"
                "; correct that cell, or empty it to leave its row out"
            )
        return labels
    values, first, codes = np.unique(numbers, return_index=True, return_inverse=True)
    return Labels(
        codes[labels.codes], [labels.names[at].removesuffix(".0") for at in first], values
    )


def _numbers(names: list[str]) -> NDArray[np.float64]:
    """Nan for what is no number. A date counts in days."""
    if mostly(map(_DATE.fullmatch, names)):
        dates = pd.to_datetime(names, format="ISO8601", errors="coerce", utc=True)
        return np.asarray((dates - dates.min()) / pd.Timedelta(days=1), np.float64)
    if all(_THOUSANDS.fullmatch(name) for name in names if "," in name):
        names = [name.replace(",", "") for name in names]
    plain = (name.replace(",", ".").replace("−", "-") for name in names)
    return np.array([float(name) if _NUMBER.fullmatch(name) else np.nan for name in plain])
