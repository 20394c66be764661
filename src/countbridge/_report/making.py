"""The report's last chapter, from provenance.json."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from countbridge._catalogue import CATALOGUE
from countbridge._report.blocks import Block, Bullets, Chapter, Notice, Paragraph, Table

_MOST_ROWS = 1000
_STUDIES = (
    "Bollegala, Hayashi and Kawarabayashi (2017). Learning linear transformations between "
    "counting-based and prediction-based word embeddings.",
    "Levy, Goldberg and Dagan (2015). Improving distributional similarity with lessons learned "
    "from word embeddings.",
)


def making_chapter(provenance: Mapping[str, Any] | None) -> Chapter:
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
    return Chapter("How it was made", [opening, Bullets(_STUDIES), *_record(provenance), credits])


def _record(provenance: Mapping[str, Any] | None) -> Iterator[Block]:
    if provenance is None:
        yield Notice("There is no `provenance.json` yet. `./run` writes it.")
        return
    plain = [(key, _text(value)) for key, value in provenance.items() if not _is_nested(value)]
    yield Table("From `provenance.json`", ("Entry", "Value"), plain, labels=2)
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
