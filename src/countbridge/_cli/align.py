"""`countbridge align`: moves one space of vectors into another."""

import argparse

from countbridge._cli.options import (
    add_output_format,
    add_running,
    add_vector_options,
    given_vectors,
)
from countbridge._errors import printable
from countbridge._io.paths import protect_inputs

PURPOSE = (
    "Move one space of vectors into another, so that their vectors can be compared or used "
    "together. It prints how well that works on words that it was not fitted on."
)
EXAMPLE = "countbridge align mine.txt google.bin --extend --out both.bin"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the two spaces and the options."""
    add = parser.add_argument_group("required").add_argument
    add("source", metavar="SOURCE", help="the vectors to move")
    add("target", metavar="TARGET", help="the vectors among which they are to lie")
    add("--out", required=True, metavar="FILE", help="the file of vectors to write")
    add = parser.add_argument_group("aligning").add_argument
    add(
        "--dictionary",
        metavar="FILE",
        help="a source word and its translation on each line (default: words that are spelt alike)",
    )
    add("--extend", action="store_true", help="write the target, and only the words that it lacks")
    add_output_format(add)
    add_vector_options(parser)
    add_running(parser, "which words are held out")


def run(arguments: argparse.Namespace) -> None:
    """Write the moved vectors, and print how well each method did."""
    from countbridge._compare.alignment import align
    from countbridge._spaces.vector_files import write_vectors

    names = arguments.source, arguments.target
    protect_inputs([arguments.out], [*names, arguments.dictionary, arguments.vectors_words])
    source, target = (given_vectors(name, arguments) for name in names)
    found = align(
        source,
        target,
        arguments.dictionary,
        extend=arguments.extend,
        seed=arguments.seed,
        threads=arguments.threads,
    )
    write_vectors(found.space, arguments.out, format=arguments.format)
    best = found.quality[found.quality["chosen"]].iloc[0]
    table = found.quality.drop(columns=["chosen", "words"]).to_string(
        index=False, float_format="{:z.3f}".format, formatters={"median_rank": "{:.0f}".format}
    )
    print(
        f"{table}\n\n"
        f"The table is of {best['words']:,} held-out words. For {best['top1']:.0%} of them, the "
        f"method {found.method!r} put the true word nearest.\n"
        f"That method was chosen on other words, and then fitted on all {found.pairs:,} pairs.\n"
        f"{printable(arguments.out)} has {len(found.space):,} words."
    )
