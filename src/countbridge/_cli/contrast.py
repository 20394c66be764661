"""`countbridge contrast`: what words mean in different groups, or over time."""

import argparse
import sys
import textwrap
from typing import Any

from countbridge._cli.options import (
    add_corpus,
    add_threads,
    add_vector_options,
    given_corpus,
    given_vectors,
    natural_int,
    positive_int,
    text_options,
)
from countbridge._contrast.spec import MOST_LABELS, Axis, ContrastSpec
from countbridge._errors import CountbridgeError, printable
from countbridge._io.outputs import CONTRAST, claim_outputs
from countbridge._io.paths import user_path

EXAMPLE = "countbridge contrast --corpus speeches.csv --by party --word immigration --out by_party"

_ROWS_SHOWN = 20
_COLUMNS_SHOWN = [
    *("word", "term", "distance", "low", "high", "ordinary", "excess_q", "q", "change"),
    *("occurrences", "units", "note"),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the corpus, its covariates, the words and the vectors."""
    add_corpus(parser)
    add = parser.add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add(
        "--by",
        **many,
        required=True,
        metavar="COLUMN",
        help="the groups, or a number such as the year; `file` makes each file a group, and "
        "`folder` each subfolder",
    )
    columns: dict[str, Any] = many | {"default": [], "metavar": "COLUMN"}
    add("--control", **columns, help="covariates to hold fixed")
    add("--as-groups", **columns, help="their numbers are codes for groups")
    add("--as-number", **columns, help="their few whole numbers are a scale")
    add("--missing", **many, metavar="VALUE", help="what stands for an empty cell (default: NA)")
    add(
        "--unit",
        metavar="COLUMN",
        help="what is independent; `line` says that each line is (default: the document, or a "
        "long stretch of lines)",
    )
    add("--metadata", metavar="FILE", help="a table of covariates, with a row for each text file")
    compared = parser.add_mutually_exclusive_group().add_argument
    compared("--reference", metavar="LABEL", help="compare with this group (default: the first)")
    compared("--all-pairs", action="store_true", help="compare every group with every other")
    add(
        "--within",
        metavar="COLUMN",
        help="compare within each of its groups, and test if they differ",
    )
    add("--near", **many, metavar="WORD", help="concepts, to give each group's cosine with")
    add("--axis", **many, metavar="AXIS", help="a scale between words, such as good,fine:bad,poor")
    add(
        "--window",
        type=positive_int,
        default=ContrastSpec.window,
        metavar="N",
        help=f"words on each side of a use (default: {ContrastSpec.window})",
    )
    add(
        "--periods",
        **many,
        metavar="N|EDGE",
        help="how many periods a number is cut into (default: 5), or the values that start them",
    )
    add(
        "--export",
        choices=("group", "unit", "use"),
        default="group",
        help="what vectors.tsv has a row for (default: group)",
    )
    add("--out", required=True, metavar="DIR", help="for the tables, figures and report.html")
    which = parser.add_mutually_exclusive_group(required=True).add_argument
    which(
        "--word",
        **many,
        metavar="W",
        help="a word, a phrase, or variants as colour|color or immigr*",
    )
    which("--words", metavar="FILE", help="the same, one a line")
    which("--all-words", action="store_true", help="rank the vocabulary by change")
    add("--min-count", type=positive_int, metavar="N", help="for --all-words (default: 10)")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--vectors", metavar="FILE", help="pretrained (default: trained on the corpus)")
    source("--map", metavar="MAP", help="a folder that `countbridge fit` wrote")
    add_vector_options(parser)
    add("--seed", type=natural_int, default=0, metavar="N", help="of the shuffles (default: 0)")
    add_threads(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the folder, and print its findings and the rows that stand out most."""
    from countbridge._bridge.api import load
    from countbridge._contrast.api import contrast
    from countbridge._contrast.findings import leading
    from countbridge._report.numbers import p_value
    from countbridge._text.word_lists import read_word_list

    if arguments.min_count and not arguments.all_words:
        raise CountbridgeError("--min-count goes with --all-words; leave it out")
    outputs = [user_path(arguments.out) / name for name in CONTRAST]
    corpus = given_corpus(
        arguments, outputs, arguments.map, arguments.vectors, arguments.words, arguments.metadata
    )
    claim_outputs(arguments.out, CONTRAST)
    vectors: Any = None
    if arguments.map is not None:
        vectors = load(arguments.map)
    elif arguments.vectors is not None:
        vectors = given_vectors(arguments.vectors, arguments)
    result = contrast(
        corpus,
        by=arguments.by,
        words=arguments.word if arguments.words is None else read_word_list(arguments.words),
        vectors=vectors,
        control=arguments.control,
        unit=arguments.unit,
        as_groups=arguments.as_groups,
        as_number=arguments.as_number,
        missing=arguments.missing,
        reference=arguments.reference,
        all_pairs=arguments.all_pairs,
        within=arguments.within,
        metadata=arguments.metadata,
        near=arguments.near,
        axis=arguments.axis and [Axis.parse(text).name for text in arguments.axis],
        window=arguments.window,
        periods=_periods(arguments.periods),
        min_count=arguments.min_count or ContrastSpec.min_count,
        seed=arguments.seed,
        threads=arguments.threads,
        **text_options(arguments),
    )
    for finding in result._saved(arguments.out, arguments.export):
        print(textwrap.fill(finding, 100), end="\n\n")
    shown = result.table if len(result.table) <= _ROWS_SHOWN else leading(result.table, _ROWS_SHOWN)
    shown = shown[_COLUMNS_SHOWN]
    shown = shown.assign(**{name: shown[name].map(printable) for name in ("word", "term", "note")})
    formats = dict.fromkeys(("excess_q", "q"), p_value) | {"change": "{:z.2f}".format}
    print(
        shown.to_string(index=False, na_rep="NA", float_format="{:z.3f}".format, formatters=formats)
    )
    rows = f"{len(result.table):,} rows"
    print(f"{printable(arguments.out)}: has all {rows}; open report.html there.", file=sys.stderr)


def _periods(given: list[str] | None) -> int | list[str] | None:
    """One small whole number counts the periods. Anything else is their edges."""
    if given and len(given) == 1 and given[0] in map(str, range(MOST_LABELS + 1)):
        return int(given[0])
    return given
