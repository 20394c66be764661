"""`countbridge count`."""

import argparse
import gc
import sys

from countbridge._cli.options import add_corpus, add_threads, positive_int, text_spec
from countbridge._errors import CountbridgeError, printable
from countbridge._sizes import parse_size

EXAMPLE = "countbridge count --corpus novels/ --join-lines --out counts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="the folder for vocab.tsv and counts.npz"
    )
    parser.add_argument(
        "--window", type=positive_int, default=5, metavar="N", help="words each side (default: 5)"
    )
    parser.add_argument(
        "--min-count",
        type=positive_int,
        default=5,
        metavar="N",
        help="leave out words seen fewer times (default: 5)",
    )
    add_threads(parser)
    parser.add_argument(
        "--memory",
        type=_size,
        default="2GB",
        metavar="SIZE",
        help="for the whole process; the rest goes to disk beside DIR (default: 2GB)",
    )


def run(arguments: argparse.Namespace) -> None:
    # Importing numba makes objects that live to the end; searching them for garbage, now and at
    # exit, would be a large part of a short run.
    gc.set_threshold(200_000)
    from countbridge._api.count import count_corpus

    summary = count_corpus(
        arguments.corpus,
        arguments.out,
        text=text_spec(arguments),
        window=arguments.window,
        min_count=arguments.min_count,
        threads=arguments.threads,
        memory=arguments.memory,
    )
    gc.freeze()
    if sys.stderr.isatty():
        print(
            f"{printable(arguments.out)}: {summary.tokens:,} tokens, {summary.words:,} words, "
            f"{summary.nonzeros:,} non-zero counts",
            file=sys.stderr,
        )


def _size(text: str) -> int:
    try:
        return parse_size(text)
    except CountbridgeError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
