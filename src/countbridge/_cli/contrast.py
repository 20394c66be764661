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
# docs/reference/contrast.md defines these columns.
_PRINTED_COLUMNS = [
    *("word", "term", "distance", "low", "high", "ordinary", "excess_q", "q", "change"),
    *("occurrences", "units", "note"),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options for the corpus, its covariates, the words and the vectors."""
    takes_list: dict[str, Any] = {"nargs": "+", "action": "extend"}
    takes_columns: dict[str, Any] = takes_list | {"default": [], "metavar": "COLUMN"}
    add = parser.add_argument_group("required").add_argument
    add_corpus_option(add)
    add(
        "--by",
        **takes_list,
        required=True,
        metavar="COLUMN",
        help="the column to compare by: a categorical column gives groups, and a numeric one such "
        "as the year gives a trend; use `file` or `folder` to group by file or by subfolder",
    )
    add("--out", required=True, metavar="DIR", help="output folder for the tables and report")

    group = parser.add_argument_group("words to test (use one of these, or --word-sets)")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--word",
        **takes_list,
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
        "line is independent (default: a column whose values each belong to one group, as each "
        "speaker belongs to one party; if there is none, each document or block of lines is a "
        "unit)",
    )
    add("--control", **takes_columns, help="columns to control for, such as the year")
    add(
        "--within",
        metavar="COLUMN",
        help="compare separately for each value of this column, and test its interaction with --by",
    )
    add_exclusive = group.add_mutually_exclusive_group().add_argument
    add_exclusive(
        "--reference",
        metavar="LABEL",
        help="the group to compare the others with (default: the first group with enough units)",
    )
    add_exclusive("--all-pairs", action="store_true", help="compare every pair of groups")
    add(
        "--periods",
        **takes_list,
        metavar="N|EDGE",
        help="bin a numeric --by column into periods; give the number of periods, or the value at "
        "which each starts (default: 5 periods)",
    )
    add(
        "--exclude",
        **takes_list,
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
        **takes_list,
        metavar="WORD",
        help="report each group's cosine similarity to these concepts",
    )
    add(
        "--axis",
        **takes_list,
        metavar="AXIS",
        help="score each group on a semantic axis, such as good,fine:bad,poor",
    )
    add(
        "--word-sets",
        metavar="FILE",
        help="a file that defines sets of words, with a word and a set name on each line; --near "
        "and --axis then also apply to each set, and to each difference between two sets",
    )
    add(
        "--export",
        choices=("group", "unit", "use"),
        default="group",
        help="what each row of vectors.tsv represents: a `group`, a `unit`, or a `use`, which is "
        "one occurrence (default: group)",
    )

    add = parser.add_argument_group("covariates").add_argument
    add(
        "--metadata",
        metavar="FILE",
        help="a table of covariates, joined on file names or on columns shared with the corpus",
    )
    add("--as-groups", **takes_columns, help="treat these numeric columns as categorical")
    add(
        "--as-number",
        **takes_columns,
        help="treat these columns as numeric, even if they hold only a few distinct integers",
    )
    add("--missing", **takes_list, metavar="VALUE", help="values to treat as missing (default: NA)")

    group = parser.add_argument_group("embedding the occurrences")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--vectors",
        metavar="FILE",
        help="pretrained word vectors (default: train them on the corpus)",
    )
    add(
        "--map",
        metavar="MAP",
        help="use the word vectors stored in this output folder of `countbridge fit`",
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
    rows_phrase = f"all {len(result.table):,} rows" if len(result.table) > 1 else "1 row"
    print(
        f"{escape_unprintable(arguments.out)}: saved {rows_phrase}; open report.html in that "
        "folder.",
        file=sys.stderr,
    )


def _parse_periods(values: list[str] | None) -> int | list[str] | None:
    """Parse --periods.

    A single small integer is the number of periods. Anything else lists the periods' start values.
    """
    if values and len(values) == 1 and values[0] in map(str, range(MAX_LABELS + 1)):
        return int(values[0])
    return values
