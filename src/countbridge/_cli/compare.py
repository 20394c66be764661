"""`countbridge compare`: measure how well two spaces map onto each other."""

import argparse
import json
from typing import Any

from countbridge._cli.options import (
    VECTORS,
    add_running,
    add_vector_options,
    given_vectors,
)
from countbridge._errors import printable
from countbridge._io.outputs import claim_outputs, writing_outputs
from countbridge._io.paths import protect_inputs, public_names, short_names, user_path

PURPOSE = (
    "Measure the similarity of two vector spaces, by how well a linear map predicts each from the "
    "other. Also lists the words on which they agree least."
)
EXAMPLE = "countbridge compare sgns.txt glove.txt --out comparison"

_OUTPUT_FILES = ["summary.tsv", "words.tsv", "compare.png", "compare.svg"]
_N_WORST_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add("a", metavar="VECTORS_A", help=VECTORS)
    add("b", metavar="VECTORS_B", help="the vectors to compare them with")
    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="DIR", help="also write summary.tsv, words.tsv and a figure here")
    add("--json", action="store_true", help="print JSON instead of tables")
    add_vector_options(parser)
    add_running(parser, "the cross-validation folds")


def run(arguments: argparse.Namespace) -> None:
    """Compare the spaces, and print how well each maps onto the other."""
    from countbridge._compare.api import compare

    names = arguments.a, arguments.b
    outputs = [user_path(arguments.out) / name for name in _OUTPUT_FILES] if arguments.out else []
    protect_inputs(outputs, [*names, arguments.vectors_words])
    if outputs:
        claim_outputs(arguments.out, "compare", _OUTPUT_FILES)
    a, b = (given_vectors(name, arguments) for name in names)
    comparison = compare(a, b, seed=arguments.seed, threads=arguments.threads)
    if outputs:
        _save(comparison, names, arguments.out)
    print(_format_json(comparison, names) if arguments.json else _format_text(comparison, names))


def _save(comparison: Any, names: tuple[str, str], folder: str) -> None:
    from countbridge._compare.figure import draw_comparison
    from countbridge._io.tsv import table_text
    from countbridge._report.style import rendered_formats

    first, second = map(printable, short_names(names))
    figure = draw_comparison(
        comparison.summary, comparison.words, comparison.worst(), (first, second)
    )
    images = rendered_formats(figure, ["svg"])
    with writing_outputs(folder, "compare", _OUTPUT_FILES) as drafts:
        summary, words, png, svg = drafts.values()
        summary.write_bytes(table_text(comparison.summary).encode())
        words.write_bytes(table_text(comparison.words).encode())
        png.write_bytes(images["png"])
        svg.write_bytes(images["svg"])


def _format_json(comparison: Any, names: tuple[str, str]) -> str:
    tables = {"summary": comparison.summary, "worst": comparison.worst()}
    records = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
    a, b = public_names(names)
    return json.dumps({"a": a, "b": b, "shared": comparison.shared, **records}, indent=1)


def _format_text(comparison: Any, names: tuple[str, str]) -> str:
    a, b = map(printable, names)
    worst = comparison.worst(_N_WORST_SHOWN)
    worst["word"] = worst["word"].map(printable)
    parts = [f"{comparison.shared:,} shared words. Scores are measured on held-out words."]
    for direction, heading in (("a_to_b", f"{a} -> {b}"), ("b_to_a", f"{b} -> {a}")):
        summary, words = (
            table[table["direction"] == direction]
            .drop(columns=["direction", "words"], errors="ignore")
            .to_string(
                index=False,
                na_rep="NA",
                float_format="{:z.3f}".format,
                formatters={"median_rank": "{:.0f}".format},
            )
            for table in (comparison.summary, worst)
        )
        parts += [f"{heading}\n{summary}", f"Worst-fitting words:\n{words}"]
    return "\n\n".join(parts)
