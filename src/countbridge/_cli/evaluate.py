"""The `countbridge evaluate` command, which scores vectors on benchmarks."""

import argparse
import json
import math
from typing import Any

from countbridge._cli.options import (
    VECTORS_HELP,
    add_run_options,
    add_vector_options,
    vector_file_argument,
)
from countbridge._errors import escape_unprintable
from countbridge._evaluation.catalogue import BENCHMARK_NAMES

PURPOSE = "Evaluate word vectors on word similarity and analogy benchmarks."
EXAMPLE = "countbridge evaluate vectors.txt --benchmarks ws simlex google my_pairs.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add("vectors", metavar="VECTORS", help=VECTORS_HELP)
    add = parser.add_argument_group("scoring").add_argument
    add(
        "--benchmarks",
        nargs="+",
        action="extend",
        metavar="NAME_OR_FILE",
        help="built-in benchmarks, or your own files of word pairs or analogies (default: all the "
        f"built-in ones, which are {', '.join(BENCHMARK_NAMES)})",
    )
    add(
        "--data-dir",
        metavar="DIR",
        help="folder of benchmark files; missing ones are downloaded (default: $COUNTBRIDGE_DATA)",
    )
    add("--json", action="store_true", help="print JSON instead of a table")
    add_vector_options(parser)
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print one row per benchmark and metric, as a table or as JSON."""
    from countbridge._evaluation.api import evaluate

    table = evaluate(
        vector_file_argument(arguments.vectors, arguments),
        arguments.benchmarks,
        data_dir=arguments.data_dir,
        threads=arguments.threads,
    )
    records = table.to_dict("records")
    for record in records:
        if math.isnan(record["score"]):
            record["score"] = None
        if not record["note"]:
            del record["note"]
    print(json.dumps(records, indent=1) if arguments.json else _format_table(records))


def _format_table(records: list[dict[str, Any]]) -> str:
    rows = [("benchmark", "metric", "score", "covered", "total", "")]
    for record in records:
        score = "NA" if record["score"] is None else f"{record['score']:.4f}"
        name, note = escape_unprintable(record["benchmark"]), record.get("note", "")
        if note.startswith("unavailable"):
            note = "unavailable"  # the reason was already printed as a warning
        rows.append((name, record["metric"], score, record["covered"], record["total"], note))
    width = max(len(row[0]) for row in rows)
    lines = (
        f"{row[0]:{width}}  " + "{:8}  {:>7}  {:>7}  {:>7}  {}".format(*row[1:]) for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)
