"""`countbridge fit`: a map from a corpus to pretrained vectors."""

import argparse
import textwrap
from typing import TYPE_CHECKING, get_args

from countbridge._bridge.spec import Recipe
from countbridge._cli.options import (
    VECTORS,
    add_corpus,
    add_running,
    add_text_options,
    add_vector_options,
    given_corpus,
    given_vectors,
    text_options,
)

if TYPE_CHECKING:
    from countbridge._bridge.model import Summary

PURPOSE = (
    "Learn a map from the contexts and the spelling of a corpus's words to their vectors. It "
    "prints how well the map does on words that it was not trained on. `countbridge induce` then "
    "gives vectors to new words."
)
EXAMPLE = "countbridge fit --corpus notes.txt --vectors vectors.txt --out map"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the corpus, the vectors and the options."""
    add = parser.add_argument_group("required").add_argument
    add_corpus(add)
    add("--vectors", required=True, metavar="FILE", help=VECTORS)
    add("--out", required=True, metavar="MAP", help="the folder to save the map in")
    add = parser.add_argument_group("the method").add_argument
    add(
        "--recipe",
        choices=get_args(Recipe),
        default="best",
        help="paper is the plain method of Bollegala et al. (default: best)",
    )
    add("--no-spelling", action="store_true", help="learn from contexts alone")
    add_text_options(parser)
    add_vector_options(parser)
    add_running(parser, "which words are held out")


def run(arguments: argparse.Namespace) -> None:
    """Fit and save a map, and print its quality."""
    from countbridge._bridge.api import fit
    from countbridge._bridge.calibration import advice
    from countbridge._bridge.stored import MAP
    from countbridge._io.folders import check_destination

    check_destination(arguments.out, MAP)
    bridge = fit(
        given_corpus(arguments, [arguments.out], arguments.vectors),
        given_vectors(arguments.vectors, arguments),
        recipe=arguments.recipe,
        spelling=not arguments.no_spelling,
        seed=arguments.seed,
        threads=arguments.threads,
        **text_options(arguments),
    )
    bridge.save(arguments.out)
    fitted = bridge.fitted
    print(_describe(fitted.summary))
    alone = " (0 is spelling alone)" if fitted.spelling else ""
    print(f"\nHeld-out words, by the occurrences that the map was shown{alone}:")
    formats = {"median_rank": "{:.0f}".format}
    print(bridge.quality.to_string(index=False, float_format="{:z.3f}".format, formatters=formats))
    print("\n" + "\n".join(textwrap.wrap(" ".join(advice(fitted)), 100)))


def _describe(summary: "Summary") -> str:
    lines = [
        f"Overlap: {summary.shared_words:,} words are shared by the corpus "
        f"({summary.corpus_words:,}) and the vectors ({summary.vector_words:,}). "
        f"They cover {summary.token_share:.0%} of the text."
    ]
    if summary.shared_by_case:
        lines.append(
            f"{summary.shared_by_case:,} of them have a vector only with capitals, "
            "as `Paris` for `paris`, and take that one."
        )
    passes = f", {summary.passes} passes" if summary.passes else ""
    lines.append(
        f"The map was trained on {summary.training_words:,} words, with the recipe "
        f"{summary.recipe!r}{passes} and a penalty of l2 = {summary.l2:.2g}."
    )
    return "\n".join(lines)
