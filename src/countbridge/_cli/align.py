"""`countbridge align`: moves one space of vectors into another."""

import argparse
import sys
import textwrap
from typing import TYPE_CHECKING

from countbridge._cli.options import (
    add_output_format,
    add_running,
    add_vector_options,
    given_vectors,
    positive_int,
)
from countbridge._errors import CountbridgeError, printable
from countbridge._io.paths import protect_inputs

if TYPE_CHECKING:
    from countbridge._compare.alignment import Alignment

PURPOSE = (
    "Move one space of vectors into another, so that their vectors can be compared or used "
    "together, or translate words between them. It prints how well that works on words that it "
    "was not fitted on."
)
EXAMPLE = "countbridge align mine.txt google.bin --extend --out both.bin"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the two spaces and the options."""
    add = parser.add_argument_group("required").add_argument
    add("source", metavar="SOURCE", help="the vectors to move")
    add("target", metavar="TARGET", help="the vectors among which they are to lie")
    add = parser.add_argument_group("what to write (give one or both)").add_argument
    add("--out", metavar="FILE", help="the file of vectors to write")
    add(
        "--translate",
        metavar="WORD_LIST",
        help="print the best matches in the target for these source words, given one on each line",
    )
    add = parser.add_argument_group("aligning").add_argument
    add(
        "--dictionary",
        metavar="FILE",
        help="a source word and its translation on each line (default: words that are spelt alike)",
    )
    add("--extend", action="store_true", help="write the target, and only the words that it lacks")
    add(
        "--top",
        type=positive_int,
        default=5,
        metavar="N",
        help="matches for each word of --translate (default: 5)",
    )
    add_output_format(add)
    add_vector_options(parser)
    add_running(parser, "which words are held out")


def run(arguments: argparse.Namespace) -> None:
    """Write the moved vectors or the translations, and print how well each method did."""
    from countbridge._compare.alignment import INDUCE_ADVICE, align
    from countbridge._io.tsv import table_text
    from countbridge._spaces.vector_files import write_vectors
    from countbridge._text.word_lists import read_word_list

    if arguments.out is None and arguments.translate is None:
        raise CountbridgeError("give --out for the moved vectors, --translate, or both")
    names = arguments.source, arguments.target
    inputs = *names, arguments.dictionary, arguments.translate, arguments.vectors_words
    protect_inputs([arguments.out], inputs)
    words = None if arguments.translate is None else read_word_list(arguments.translate)
    source, target = (given_vectors(name, arguments) for name in names)
    found = align(
        source,
        target,
        arguments.dictionary,
        extend=arguments.extend,
        seed=arguments.seed,
        threads=arguments.threads,
    )
    translations = None if words is None else found.translate(words, arguments.top)
    lines = _summary(found)
    if arguments.out is not None:
        write_vectors(found.space, arguments.out, format=arguments.format)
        lines.append(f"{printable(arguments.out)} has {len(found.space):,} words.")
        lines += textwrap.wrap(INDUCE_ADVICE, 100) if arguments.extend else []
    # With translations, standard output holds their table alone, so that it can be saved.
    print("\n".join(lines), file=sys.stdout if translations is None else sys.stderr)
    if translations is not None:
        shown = {name: translations[name].map(printable) for name in ("word", "translation")}
        sys.stdout.write(table_text(translations.assign(**shown).round(3)))


def _summary(found: "Alignment") -> list[str]:
    best = found.quality[found.quality["chosen"]].iloc[0]
    table = found.quality.drop(columns=["chosen", "words"]).to_string(
        index=False, float_format="{:z.3f}".format, formatters={"median_rank": "{:.0f}".format}
    )
    return [
        f"{table}\n",
        f"The table is of {best['words']:,} held-out words. The method {found.method!r} put the "
        "true word nearest",
        f"for {best['top1']:.0%} of them by cosine, and for {best['top1_csls']:.0%} by CSLS.",
        f"That method was chosen on other words, and then fitted on all {found.pairs:,} pairs.",
    ]
