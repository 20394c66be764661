"""`countbridge contrast`: embedding regression between groups, or over time."""

import argparse
import sys
import textwrap
from typing import Any

from countbridge._cli.options import (
    add_corpus_option,
    add_run_options,
    add_text_options,
    add_vector_options,
    positive_int,
    resolve_corpus,
    text_options,
    vector_file_argument,
)
from countbridge._contrast.spec import MAX_LABELS, OUTPUT_FILES, Axis, ContrastSpec
from countbridge._errors import CountbridgeError, escape_unprintable
from countbridge._io.outputs import check_outputs_replaceable
from countbridge._io.paths import user_path

PURPOSE = (
    "Test whether words differ in meaning between groups, or change over time, by embedding "
    "regression. Writes tables, figures and a report."
)
EXAMPLE = "countbridge contrast --corpus speeches.csv --by party --word immigration --out by_party"

_MAX_PRINTED_ROWS = 20
_PRINTED_COLUMNS = [
    *("word", "term", "distance", "low", "high", "ordinary", "excess_q", "q", "change"),
    *("occurrences", "units", "note"),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options for the corpus, its covariates, the words and the vectors."""
    multiple: dict[str, Any] = {"nargs": "+", "action": "extend"}
    columns: dict[str, Any] = multiple | {"default": [], "metavar": "COLUMN"}
    add = parser.add_argument_group("required").add_argument
    add_corpus_option(add)
    add(
        "--by",
        **multiple,
        required=True,
        metavar="COLUMN",
        help="the column to compare by: categorical for groups, or numeric, such as the year, for "
        "a trend; `file` makes each file a group, and `folder` each subfolder",
    )
    add("--out", required=True, metavar="DIR", help="output folder for the tables and report")

    group = parser.add_argument_group("words to test (use one of these, or --word-sets)")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--word",
        **multiple,
        metavar="W",
        help="words, phrases, or variants such as 'colour|color' or 'immigr*'",
    )
    add("--words", metavar="FILE", help="a file with one word, phrase or variant list per line")
    add("--all-words", action="store_true", help="test every word, and rank them by change")

    group = parser.add_argument_group("what to compare")
    add = group.add_argument
    add(
        "--unit",
        metavar="COLUMN",
        help="the column of independent units (clusters), such as the speaker, or `line` if every "
        "line is independent (default: a column that is nested in the groups, or else the document "
        "or a block of lines)",
    )
    add("--control", **columns, help="columns to control for, such as the year")
    add(
        "--within",
        metavar="COLUMN",
        help="compare within each group of this column, and test the interaction",
    )
    add_exclusive = group.add_mutually_exclusive_group().add_argument
    add_exclusive(
        "--reference",
        metavar="LABEL",
        help="the group to compare the others with (default: the first)",
    )
    add_exclusive("--all-pairs", action="store_true", help="compare every pair of groups")
    add(
        "--periods",
        **multiple,
        metavar="N|EDGE",
        help="number of periods to bin a numeric --by into (default: 5), or their start values",
    )
    add(
        "--exclude",
        **multiple,
        metavar="PHRASE",
        help="ignore occurrences inside these phrases, such as 'security council'",
    )
    add(
        "--min-count",
        type=positive_int,
        metavar="N",
        help="with --all-words, the minimum frequency of a tested word (default: 10)",
    )

    add = parser.add_argument_group("direction of the difference").add_argument
    add(
        "--near",
        **multiple,
        metavar="WORD",
        help="report each group's cosine similarity to these concepts",
    )
    add(
        "--axis",
        **multiple,
        metavar="AXIS",
        help="score each group on a semantic axis, such as good,fine:bad,poor",
    )
    add(
        "--word-sets",
        metavar="FILE",
        help="a file with a word and its set's name on each line; --near and --axis also apply to "
        "each set, and to each difference between two sets",
    )
    add(
        "--export",
        choices=("group", "unit", "use"),
        default="group",
        help="write one row of vectors.tsv per group, unit or occurrence (default: group)",
    )

    add = parser.add_argument_group("covariates").add_argument
    add(
        "--metadata",
        metavar="FILE",
        help="a table of covariates, joined on file names or on columns shared with the corpus",
    )
    add("--as-groups", **columns, help="treat these numeric columns as categorical")
    add("--as-number", **columns, help="treat these integer columns as numeric, not as categories")
    add("--missing", **multiple, metavar="VALUE", help="values to treat as missing (default: NA)")

    group = parser.add_argument_group("embedding the occurrences")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--vectors",
        metavar="FILE",
        help="pretrained word vectors (default: train them on the corpus)",
    )
    add(
        "--map", metavar="MAP", help="use the word vectors that `countbridge fit` saved in this map"
    )
    group.add_argument(
        "--window",
        type=positive_int,
        default=ContrastSpec.window,
        metavar="N",
        help=f"context words on each side of an occurrence (default: {ContrastSpec.window})",
    )
    add_text_options(parser)
    add_vector_options(parser)
    add_run_options(parser, "the permutation tests and any trained vectors")


def run(arguments: argparse.Namespace) -> None:
    """Write the output folder, and print a prose summary and the top rows of the results table."""
    from countbridge._bridge.api import load_map
    from countbridge._contrast.api import contrast
    from countbridge._contrast.findings import rank_rows
    from countbridge._report.formatting import format_p_value
    from countbridge._text.word_lists import read_word_list

    if not (arguments.word or arguments.words or arguments.all_words or arguments.word_sets):
        raise CountbridgeError("no words to test; use --word, --words, --all-words or --word-sets")
    if arguments.all_words and arguments.word_sets:
        raise CountbridgeError("--word-sets cannot be combined with --all-words; remove one")
    if arguments.min_count and not arguments.all_words:
        raise CountbridgeError("--min-count requires --all-words; add that, or remove --min-count")
    outputs = [user_path(arguments.out) / name for name in OUTPUT_FILES]
    input_files = arguments.words, arguments.word_sets, arguments.metadata
    corpus = resolve_corpus(arguments, outputs, arguments.map, arguments.vectors, *input_files)
    check_outputs_replaceable(arguments.out, "contrast", OUTPUT_FILES)
    vectors: Any = None
    if arguments.map is not None:
        vectors = load_map(arguments.map)
    elif arguments.vectors is not None:
        vectors = vector_file_argument(arguments.vectors, arguments)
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
        periods=_parse_periods(arguments.periods),
        min_count=arguments.min_count or ContrastSpec.min_count,
        seed=arguments.seed,
        threads=arguments.threads,
        **text_options(arguments),
    )
    for finding in result._save_folder(arguments.out, arguments.export):
        print(textwrap.fill(finding, 100), end="\n\n")
    top_rows = (
        result.table
        if len(result.table) <= _MAX_PRINTED_ROWS
        else rank_rows(result.table, _MAX_PRINTED_ROWS)
    )
    top_rows = top_rows[_PRINTED_COLUMNS]
    top_rows = top_rows.assign(
        **{name: top_rows[name].map(escape_unprintable) for name in ("word", "term", "note")}
    )
    formats = dict.fromkeys(("excess_q", "q"), format_p_value) | {"change": "{:z.2f}".format}
    print(
        top_rows.to_string(
            index=False, na_rep="NA", float_format="{:z.3f}".format, formatters=formats
        )
    )
    row_count = f"all {len(result.table):,} rows" if len(result.table) > 1 else "this row"
    print(
        f"{escape_unprintable(arguments.out)}: saved {row_count}; open report.html in that folder.",
        file=sys.stderr,
    )


def _parse_periods(values: list[str] | None) -> int | list[str] | None:
    """Parse --periods.

    A single small integer is the number of periods. Anything else lists the periods' start values.
    """
    if values and len(values) == 1 and values[0] in map(str, range(MAX_LABELS + 1)):
        return int(values[0])
    return values
