"""`countbridge contrast`: what words mean in different groups, or over time."""

import argparse
import sys
import textwrap
from typing import Any

from countbridge._cli.options import (
    add_corpus,
    add_running,
    add_text_options,
    add_vector_options,
    given_corpus,
    given_vectors,
    positive_int,
    text_options,
)
from countbridge._contrast.spec import FILES, MAX_LABELS, Axis, ContrastSpec
from countbridge._errors import CountbridgeError, printable
from countbridge._io.outputs import claim_outputs
from countbridge._io.paths import user_path

PURPOSE = (
    "Test whether words are used differently by different groups, or at different times, and say "
    "in which way. It writes tables, figures and a report."
)
EXAMPLE = "countbridge contrast --corpus speeches.csv --by party --word immigration --out by_party"

_ROWS_SHOWN = 20
_COLUMNS_SHOWN = [
    *("word", "term", "distance", "low", "high", "ordinary", "excess_q", "q", "change"),
    *("occurrences", "units", "note"),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the corpus, its covariates, the words and the vectors."""
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    columns: dict[str, Any] = many | {"default": [], "metavar": "COLUMN"}
    add = parser.add_argument_group("required").add_argument
    add_corpus(add)
    add(
        "--by",
        **many,
        required=True,
        metavar="COLUMN",
        help="the column with the groups, or with a number such as the year; `file` makes each "
        "file a group, and `folder` each subfolder",
    )
    add("--out", required=True, metavar="DIR", help="the folder for the tables and report.html")

    group = parser.add_argument_group("which words (give one, or --word-sets)")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--word",
        **many,
        metavar="W",
        help="words, phrases, or variants such as 'colour|color' or 'immigr*'",
    )
    add("--words", metavar="FILE", help="a file with one of those on each line")
    add("--all-words", action="store_true", help="test every word, and rank them by change")

    group = parser.add_argument_group("what to compare")
    add = group.add_argument
    add(
        "--unit",
        metavar="COLUMN",
        help="what is independent, such as the speaker; `line` says that each line is (default: a "
        "column that is nested in the groups, or else the document or a long stretch of lines)",
    )
    add("--control", **columns, help="columns to hold fixed, such as the year")
    add(
        "--within",
        metavar="COLUMN",
        help="compare within each of its groups, and test whether the results differ",
    )
    compared = group.add_mutually_exclusive_group().add_argument
    compared("--reference", metavar="LABEL", help="compare with this group (default: the first)")
    compared("--all-pairs", action="store_true", help="compare every group with every other")
    add(
        "--periods",
        **many,
        metavar="N|EDGE",
        help="how many periods a number is cut into (default: 5), or the values that start them",
    )
    add(
        "--exclude",
        **many,
        metavar="PHRASE",
        help="leave out the uses within these phrases, such as 'security council'",
    )
    add(
        "--min-count",
        type=positive_int,
        metavar="N",
        help="with --all-words, leave out words that occur fewer times (default: 10)",
    )

    add = parser.add_argument_group("which way a word differs").add_argument
    add("--near", **many, metavar="WORD", help="give each group's cosine with these words")
    add(
        "--axis",
        **many,
        metavar="AXIS",
        help="place each group on a scale between words, such as good,fine:bad,poor",
    )
    add(
        "--word-sets",
        metavar="FILE",
        help="a word and its set on each line; --near and --axis then describe each set, and each "
        "difference of two",
    )
    add(
        "--export",
        choices=("group", "unit", "use"),
        default="group",
        help="what vectors.tsv has a row for (default: group)",
    )

    add = parser.add_argument_group("reading the columns").add_argument
    add(
        "--metadata",
        metavar="FILE",
        help="a table with a row for each file, or one that shares a column with the corpus",
    )
    add("--as-groups", **columns, help="read these columns' numbers as codes for groups")
    add("--as-number", **columns, help="read these columns' few whole numbers as a scale")
    add("--missing", **many, metavar="VALUE", help="what stands for an empty cell (default: NA)")

    group = parser.add_argument_group("the vectors of the uses")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--vectors",
        metavar="FILE",
        help="build on these word vectors (default: train on the corpus)",
    )
    add("--map", metavar="MAP", help="build on the vectors that `countbridge fit` kept in this map")
    group.add_argument(
        "--window",
        type=positive_int,
        default=ContrastSpec.window,
        metavar="N",
        help=f"words on each side of a use (default: {ContrastSpec.window})",
    )
    add_text_options(parser)
    add_vector_options(parser)
    add_running(parser, "the tests' shuffles, and any vectors that are trained")


def run(arguments: argparse.Namespace) -> None:
    """Write the folder, and print its findings and the rows that rank highest."""
    from countbridge._bridge.api import load_map
    from countbridge._contrast.api import contrast
    from countbridge._contrast.findings import leading
    from countbridge._report.numbers import p_value
    from countbridge._text.word_lists import read_word_list

    if not (arguments.word or arguments.words or arguments.all_words or arguments.word_sets):
        raise CountbridgeError("say which words, with --word, --words, --all-words or --word-sets")
    if arguments.all_words and arguments.word_sets:
        raise CountbridgeError("--word-sets does not go with --all-words; leave one out")
    if arguments.min_count and not arguments.all_words:
        raise CountbridgeError("--min-count goes with --all-words; leave it out")
    outputs = [user_path(arguments.out) / name for name in FILES]
    lists = arguments.words, arguments.word_sets, arguments.metadata
    corpus = given_corpus(arguments, outputs, arguments.map, arguments.vectors, *lists)
    claim_outputs(arguments.out, "contrast", FILES)
    vectors: Any = None
    if arguments.map is not None:
        vectors = load_map(arguments.map)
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
        word_sets=arguments.word_sets,
        exclude=arguments.exclude,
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
    rows = f"all {len(result.table):,} rows" if len(result.table) > 1 else "this row"
    print(f"{printable(arguments.out)}: has {rows}; open report.html there.", file=sys.stderr)


def _periods(given: list[str] | None) -> int | list[str] | None:
    """One small whole number counts the periods. Anything else is their edges."""
    if given and len(given) == 1 and given[0] in map(str, range(MAX_LABELS + 1)):
        return int(given[0])
    return given
