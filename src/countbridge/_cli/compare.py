"""`countbridge compare`: measure how well two spaces map onto each other."""

import argparse
import json
from typing import Any

from countbridge._cli.options import (
    VECTORS_HELP,
    add_run_options,
    add_vector_options,
    vector_file_argument,
)
from countbridge._errors import escape_unprintable
from countbridge._io.outputs import atomic_outputs, check_outputs_replaceable
from countbridge._io.paths import anonymize_paths, protect_inputs, shortest_unique_names, user_path

PURPOSE = (
    "Measure the similarity of two vector spaces, by how well a linear map predicts each from the "
    "other. Also list the words on which the spaces agree least."
)
EXAMPLE = "countbridge compare sgns.txt glove.txt --out comparison"

_OUTPUT_FILES = ["summary.tsv", "words.tsv", "compare.png", "compare.svg"]
_N_WORST_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add("a", metavar="VECTORS_A", help=VECTORS_HELP)
    add("b", metavar="VECTORS_B", help="the vectors to compare with VECTORS_A")
    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="DIR", help="also write summary.tsv, words.tsv and a figure here")
    add("--json", action="store_true", help="print JSON instead of tables")
    add_vector_options(parser)
    add_run_options(parser, "the cross-validation folds")


def run(arguments: argparse.Namespace) -> None:
    """Compare the spaces, and print how well each maps onto the other."""
    from countbridge._compare.api import compare

    paths = arguments.a, arguments.b
    outputs = [user_path(arguments.out) / name for name in _OUTPUT_FILES] if arguments.out else []
    protect_inputs(outputs, [*paths, arguments.vectors_words])
    if outputs:
        check_outputs_replaceable(arguments.out, "compare", _OUTPUT_FILES)
    a, b = (vector_file_argument(path, arguments) for path in paths)
    comparison = compare(a, b, seed=arguments.seed, threads=arguments.threads)
    if outputs:
        _save(comparison, paths, arguments.out)
    print(_format_json(comparison, paths) if arguments.json else _format_text(comparison, paths))


def _save(comparison: Any, paths: tuple[str, str], folder: str) -> None:
    from countbridge._compare.figure import draw_comparison
    from countbridge._io.tsv import format_tsv
    from countbridge._report.style import render_formats

    name_a, name_b = map(escape_unprintable, shortest_unique_names(paths))
    figure = draw_comparison(
        comparison.summary, comparison.words, comparison.worst(), (name_a, name_b)
    )
    images = render_formats(figure, ["svg"])
    with atomic_outputs(folder, "compare", _OUTPUT_FILES) as temp_paths:
        summary_file, words_file, png_file, svg_file = temp_paths.values()
        summary_file.write_bytes(format_tsv(comparison.summary).encode())
        words_file.write_bytes(format_tsv(comparison.words).encode())
        png_file.write_bytes(images["png"])
        svg_file.write_bytes(images["svg"])


def _format_json(comparison: Any, paths: tuple[str, str]) -> str:
    tables = {"summary": comparison.summary, "worst": comparison.worst()}
    records = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
    a, b = anonymize_paths(paths)
    return json.dumps({"a": a, "b": b, "shared": comparison.shared, **records}, indent=1)


def _format_text(comparison: Any, paths: tuple[str, str]) -> str:
    a, b = map(escape_unprintable, paths)
    worst = comparison.worst(_N_WORST_SHOWN)
    worst["word"] = worst["word"].map(escape_unprintable)
    paragraphs = [f"{comparison.shared:,} shared words. Scores are measured on held-out words."]
    for direction, heading in (("a_to_b", f"{a} -> {b}"), ("b_to_a", f"{b} -> {a}")):
        summary_text, worst_text = (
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
        paragraphs += [f"{heading}\n{summary_text}", f"Worst-fitting words:\n{worst_text}"]
    return "\n\n".join(paragraphs)
