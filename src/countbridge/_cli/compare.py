"""`countbridge compare`."""

import argparse
import json
from pathlib import Path
from typing import Any

from countbridge._cli.options import add_skip_bad_rows, add_threads, natural_int
from countbridge._errors import CountbridgeError, printable

EXAMPLE = "countbridge compare sgns.txt glove.txt --out comparison"

_WORST_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the two spaces and the options."""
    parser.add_argument("a", metavar="VECTORS_A", help="word2vec, GloVe or fastText vectors")
    parser.add_argument("b", metavar="VECTORS_B", help="the same, of any number of dimensions")
    parser.add_argument(
        "--out", metavar="DIR", help="also write summary.tsv, words.tsv and compare.png and .svg"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    add_skip_bad_rows(parser)
    parser.add_argument(
        "--seed", type=natural_int, default=0, metavar="N", help="of the folds (default: 0)"
    )
    add_threads(parser)


def run(arguments: argparse.Namespace) -> None:
    """Compare the spaces, and print how well each maps onto the other."""
    from countbridge._compare.comparison import compare_named
    from countbridge._spaces.vector_files import read_vectors

    if arguments.out and Path(arguments.out).is_file():
        raise CountbridgeError(f"{arguments.out}: is a file; give --out the name of a folder")
    names = arguments.a, arguments.b
    a, b = (read_vectors(name, skip_bad_rows=arguments.skip_bad_rows) for name in names)
    found = compare_named(a, b, names, arguments.seed, arguments.threads)
    if arguments.out:
        _save(found, names, Path(arguments.out))
    print(_json(found, names) if arguments.json else _text(found, names))


def _save(found: Any, names: tuple[str, str], folder: Path) -> None:
    from countbridge._compare.figure import draw_comparison
    from countbridge._io.atomic import write_images
    from countbridge._io.tsv import write_tables

    a, b = (Path(name).name for name in names)
    images = draw_comparison(found.summary, found.words, found.worst(), (a, b) if a != b else names)
    write_tables(folder, {"summary": found.summary, "words": found.words})
    write_images(folder / "compare", images)


def _json(found: Any, names: tuple[str, str]) -> str:
    tables = {"summary": found.summary, "worst": found.worst()}
    records = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
    return json.dumps({"a": names[0], "b": names[1], "shared": found.shared, **records}, indent=1)


def _text(found: Any, names: tuple[str, str]) -> str:
    a, b = map(printable, names)
    worst = found.worst(_WORST_SHOWN)
    worst["word"] = worst["word"].map(printable)
    parts = [f"{found.shared:,} shared words. Each was scored while held out of the fit."]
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
            for table in (found.summary, worst)
        )
        parts += [f"{heading}\n{summary}", f"Fitted worst:\n{words}"]
    return "\n\n".join(parts)
