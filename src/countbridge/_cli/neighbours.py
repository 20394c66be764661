"""`countbridge neighbours`: list the nearest neighbours of words."""

import argparse
import json
import sys

from countbridge._cli.options import (
    VECTORS_HELP,
    add_vector_options,
    positive_int,
    vector_file_argument,
)
from countbridge._errors import escape_unprintable

PURPOSE = "List the nearest neighbours of words, by cosine similarity."
EXAMPLE = "countbridge neighbours vectors.txt --word tax harbour --top 5"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add("vectors", metavar="VECTORS", help=VECTORS_HELP)
    add(
        "--word",
        nargs="+",
        action="extend",
        required=True,
        metavar="W",
        help="one or more words, spelt as in the vector file",
    )
    add = parser.add_argument_group("output").add_argument
    add(
        "--top",
        type=positive_int,
        default=10,
        metavar="N",
        help="number of neighbours per word (default: 10)",
    )
    add(
        "--among",
        metavar="FILE",
        help="file of candidate neighbours, one word per line (default: all words)",
    )
    add("--json", action="store_true", help="print JSON instead of a table")
    add_vector_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print one row per word and neighbour."""
    import pandas as pd

    from countbridge._io.tsv import format_tsv
    from countbridge._spaces.space import find_neighbours
    from countbridge._spaces.vector_files import as_space
    from countbridge._text.word_lists import read_word_list

    among = None if arguments.among is None else read_word_list(arguments.among)
    space = as_space(vector_file_argument(arguments.vectors, arguments))
    tables = {
        word: find_neighbours(space, word, arguments.top, among, arguments.vectors)
        for word in arguments.word
    }
    if arguments.json:
        print(json.dumps({word: table.to_dict("records") for word, table in tables.items()}))
        return
    rows = [
        (escape_unprintable(word), escape_unprintable(neighbour), round(cosine, 3))
        for word, table in tables.items()
        for neighbour, cosine in table.itertuples(index=False)
    ]
    table = pd.DataFrame(rows, columns=["word", "neighbour", "cosine"])
    sys.stdout.write(format_tsv(table))
