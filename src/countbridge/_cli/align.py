"""`countbridge align`: map one vector space into another."""

import argparse
import sys
import textwrap
from typing import TYPE_CHECKING

from countbridge._cli.options import (
    add_output_format,
    add_run_options,
    add_vector_options,
    positive_int,
    vector_file_argument,
)
from countbridge._errors import CountbridgeError, escape_unprintable
from countbridge._io.paths import protect_inputs

if TYPE_CHECKING:
    from countbridge._compare.alignment import Alignment

PURPOSE = (
    "Align two vector spaces, so that their vectors can be compared or used together, or translate "
    "words between them. Prints the retrieval accuracy on held-out words."
)
EXAMPLE = "countbridge align mine.txt google.bin --extend --out both.bin"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add("source", metavar="SOURCE", help="the vectors to map")
    add("target", metavar="TARGET", help="the space to map them into")
    add = parser.add_argument_group("output (pass one or both)").add_argument
    add("--out", metavar="FILE", help="write the aligned vectors to this file")
    add(
        "--translate",
        metavar="WORD_LIST",
        help="a file with one source word per line; print the best target words for each",
    )
    add = parser.add_argument_group("alignment").add_argument
    add(
        "--dictionary",
        metavar="FILE",
        help="a file in which each line has a source word and its translation (default: pair "
        "identically spelt words)",
    )
    add(
        "--extend",
        action="store_true",
        help="write the target's vectors, plus those of source words missing from the target",
    )
    add(
        "--top",
        type=positive_int,
        default=5,
        metavar="N",
        help="number of matches per word for --translate (default: 5)",
    )
    add_output_format(add)
    add_vector_options(parser)
    add_run_options(parser, "which words are held out")


def run(arguments: argparse.Namespace) -> None:
    """Write the aligned vectors or print the translations, and score each alignment method."""
    from countbridge._compare.alignment import INDUCE_ADVICE, align
    from countbridge._io.tsv import format_tsv
    from countbridge._spaces.vector_files import write_vectors
    from countbridge._text.word_lists import read_word_list

    if arguments.out is None and arguments.translate is None:
        raise CountbridgeError(
            "pass --out to write the aligned vectors, --translate to print translations, or both"
        )
    vector_paths = arguments.source, arguments.target
    inputs = *vector_paths, arguments.dictionary, arguments.translate, arguments.vectors_words
    protect_inputs([arguments.out], inputs)
    words = None if arguments.translate is None else read_word_list(arguments.translate)
    source, target = (vector_file_argument(path, arguments) for path in vector_paths)
    alignment = align(
        source,
        target,
        arguments.dictionary,
        extend=arguments.extend,
        seed=arguments.seed,
        threads=arguments.threads,
    )
    translations = None if words is None else alignment.translate(words, arguments.top)
    lines = _format_summary(alignment)
    if arguments.out is not None:
        write_vectors(alignment.space, arguments.out, format=arguments.format)
        lines.append(f"{escape_unprintable(arguments.out)} has {len(alignment.space):,} words.")
        lines += textwrap.wrap(INDUCE_ADVICE, 100) if arguments.extend else []
    # With --translate the summary goes to stderr, so that stdout can be saved as a table.
    print("\n".join(lines), file=sys.stdout if translations is None else sys.stderr)
    if translations is not None:
        escaped_columns = {
            name: translations[name].map(escape_unprintable) for name in ("word", "translation")
        }
        sys.stdout.write(format_tsv(translations.assign(**escaped_columns).round(3)))


def _format_summary(alignment: "Alignment") -> list[str]:
    scores = alignment.quality[alignment.quality["chosen"]].iloc[0]
    table = alignment.quality.drop(columns=["chosen", "words"]).to_string(
        index=False, float_format="{:z.3f}".format, formatters={"median_rank": "{:.0f}".format}
    )
    return [
        f"{table}\n",
        f"Scores are measured on {scores['words']:,} held-out words. The method "
        f"{alignment.method!r} ranked the correct word",
        f"first for {scores['top1']:.0%} of them by cosine, and for "
        f"{scores['top1_csls']:.0%} by CSLS.",
        f"The method was selected on validation words, then refitted on all "
        f"{alignment.pairs:,} pairs.",
    ]
