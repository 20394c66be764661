"""The report's last chapter, from each study's record of provenance."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from countbridge._benchmarks.catalogue import CATALOGUE
from countbridge._report.blocks import Bullets, Chapter, Paragraph, Table

_MOST_ROWS = 1000
_STUDIES = (
    "Bollegala, Hayashi and Kawarabayashi (2017). Learning linear transformations between "
    "counting-based and prediction-based word embeddings.",
    "Levy, Goldberg and Dagan (2015). Improving distributional similarity with lessons learned "
    "from word embeddings.",
)


def making_chapter(records: Mapping[str, Mapping[str, Any]]) -> Chapter:
    """`records` are by the name of their file."""
    credits = Table(
        "Credits for the benchmarks",
        ("Name", "Benchmark", "Labelled by", "Terms"),
        [(name, it.title, it.credit, it.terms or "") for name, it in CATALOGUE.items()],
        labels=4,
        folded=True,
    )
    opening = Paragraph(
        "Beside this page, `tables/` holds every number as TSV, `tables/latex/` the tables as "
        "LaTeX, and `figures/` the figures as PNG and SVG. Published values are from:"
    )
    tables = [table for name, record in records.items() for table in _tables(name, record)]
    return Chapter("How it was made", [opening, Bullets(_STUDIES), credits, *tables])


def _tables(name: str, provenance: Mapping[str, Any]) -> Iterator[Table]:
    plain = [(key, _text(value)) for key, value in provenance.items() if not _is_nested(value)]
    yield Table(f"From `{name}`", ("Entry", "Value"), plain, labels=2)
    for key, value in provenance.items():
        if _is_nested(value):
            rows = list(_flattened(value, ""))
            note = f"The first {_MOST_ROWS:,} of {len(rows):,}." if len(rows) > _MOST_ROWS else ""
            caption = key.replace("_", " ").capitalize()
            yield Table(caption, ("Entry", "Value"), rows[:_MOST_ROWS], 2, note=note, folded=True)


def _flattened(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if not _is_nested(value):
        yield path, _text(value)
        return
    for key, member in value.items() if isinstance(value, dict) else enumerate(value, start=1):
        yield from _flattened(member, f"{path}.{key}" if path else str(key))


def _is_nested(value: Any) -> bool:
    members = value if isinstance(value, list) else [value]
    return any(isinstance(member, dict) for member in members)


def _text(value: Any) -> str:
    # A file name that is not UTF-8 holds surrogates, which no page can.
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode("utf-8", "backslashreplace").decode()
