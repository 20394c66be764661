"""`countbridge fit`: fit a map that predicts a word's pretrained vector from its contexts."""

import argparse
import textwrap
from typing import TYPE_CHECKING, get_args

from countbridge._bridge.spec import Recipe
from countbridge._cli.options import (
    VECTORS_HELP,
    add_corpus_option,
    add_run_options,
    add_text_options,
    add_vector_options,
    resolve_corpus,
    text_options,
    vector_file_argument,
)

if TYPE_CHECKING:
    from countbridge._bridge.model import Summary

PURPOSE = (
    "Fit a map that predicts a word's pretrained vector from its character n-grams and its "
    "contexts in a corpus. Prints scores on held-out words. `countbridge induce` then uses the map "
    "to induce vectors for out-of-vocabulary words."
)
EXAMPLE = "countbridge fit --corpus notes.txt --vectors vectors.txt --out map"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add_corpus_option(add)
    add("--vectors", required=True, metavar="FILE", help=VECTORS_HELP)
    add("--out", required=True, metavar="MAP", help="the folder to save the map in")
    add = parser.add_argument_group("method").add_argument
    add(
        "--recipe",
        choices=get_args(Recipe),
        default="best",
        help="the fitting method; `paper` follows Bollegala et al. 2017 (default: best)",
    )
    add("--no-spelling", action="store_true", help="use contexts only, without character n-grams")
    add_text_options(parser)
    add_vector_options(parser)
    add_run_options(parser, "which words are held out")


def run(arguments: argparse.Namespace) -> None:
    """Fit and save a map, and print its scores on held-out words."""
    from countbridge._bridge.api import fit
    from countbridge._bridge.calibration import describe_quality
    from countbridge._bridge.stored import MAP
    from countbridge._io.folders import check_destination

    check_destination(arguments.out, MAP)
    bridge = fit(
        resolve_corpus(arguments, [arguments.out], arguments.vectors),
        vector_file_argument(arguments.vectors, arguments),
        recipe=arguments.recipe,
        spelling=not arguments.no_spelling,
        seed=arguments.seed,
        threads=arguments.threads,
        **text_options(arguments),
    )
    bridge.save(arguments.out)
    fitted = bridge.fitted
    print(_format_summary(fitted.summary))
    note = " (with 0 occurrences, only character n-grams are used)" if fitted.subword_model else ""
    print(f"\nScores on held-out words, by number of occurrences{note}:")
    formatters = {"median_rank": "{:.0f}".format}
    print(
        bridge.quality.to_string(index=False, float_format="{:z.3f}".format, formatters=formatters)
    )
    print("\n" + "\n".join(textwrap.wrap(" ".join(describe_quality(fitted)), 100)))


def _format_summary(summary: "Summary") -> str:
    lines = [
        f"The corpus has {summary.corpus_words:,} distinct words, and the vectors have "
        f"{summary.vector_words:,}. The {summary.shared_words:,} shared words cover "
        f"{summary.token_share:.0%} of the corpus's tokens."
    ]
    if summary.shared_by_case:
        lines.append(
            f"{summary.shared_by_case:,} of them use the vector of a capitalised form, "
            "such as `Paris` for `paris`."
        )
    passes_phrase = f", {summary.passes} SGD passes" if summary.passes else ""
    lines.append(
        f"The map was trained on {summary.training_words:,} words, with the "
        f"{summary.recipe!r} recipe{passes_phrase} and an L2 penalty of {summary.l2:.2g}."
    )
    return "\n".join(lines)
