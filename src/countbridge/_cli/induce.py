"""`countbridge induce`: induce vectors for out-of-vocabulary words."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from countbridge._cli.options import (
    add_corpus_option,
    add_output_format,
    add_run_options,
    add_text_options,
    add_vector_options,
    positive_int,
    resolve_corpus,
    text_options,
    vector_file_argument,
)
from countbridge._errors import CountbridgeError, escape_unprintable
from countbridge._io.paths import user_path

if TYPE_CHECKING:
    from countbridge._bridge.induce import Induced

PURPOSE = (
    "Induce vectors for out-of-vocabulary words from their occurrences in a corpus, using a map "
    "from `countbridge fit`. Prints a table with each word's nearest known words."
)
EXAMPLE = "countbridge induce map --corpus notes.txt --new-words --out new.txt > new.tsv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add("map", metavar="MAP", help="a folder written by `countbridge fit`")
    add_corpus_option(add)
    add("--out", required=True, metavar="FILE", help="the vector file to write")
    group = parser.add_argument_group("words to induce (choose one)")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--new-words", action="store_true", help="every out-of-vocabulary word in the corpus")
    add(
        "--words",
        metavar="FILE",
        help="a file with one entry per line: a word, a phrase, or variants such as colour|color",
    )
    add = parser.add_argument_group("output").add_argument
    add(
        "--extend",
        metavar="VECTORS",
        help="write VECTORS unchanged, followed by the induced vectors",
    )
    add(
        "--min-count",
        type=positive_int,
        metavar="N",
        help="with --new-words, skip words with fewer than N occurrences (default: 1)",
    )
    add(
        "--min-expected-cosine",
        type=float,
        metavar="X",
        help="drop words whose expected cosine with the true vector is below X",
    )
    add("--no-spelling", action="store_true", help="use contexts only, without character n-grams")
    add_output_format(add)
    add_text_options(parser)
    add_vector_options(parser)
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the induced vectors, and print a table with one row per word."""
    from countbridge._bridge.induce import check_min_expected_cosine, split_extended_space
    from countbridge._io.tsv import format_tsv
    from countbridge._spaces.appending import open_for_appending
    from countbridge._spaces.vector_files import write_vectors

    if arguments.min_count and not arguments.new_words:
        raise CountbridgeError("--min-count can only be used with --new-words; remove it")
    check_min_expected_cosine(arguments.min_expected_cosine)
    has_default_read_options = not (
        arguments.skip_bad_rows or arguments.vectors_words or arguments.vectors_encoding
    )
    out = user_path(arguments.out)
    in_place = (
        has_default_read_options
        and arguments.extend
        and user_path(arguments.extend).resolve() == out.resolve()
    )
    inputs = arguments.map, arguments.words, None if in_place else arguments.extend
    corpus = resolve_corpus(arguments, [out], *inputs)
    if in_place:
        with open_for_appending(out, arguments.format) as file:
            induced = _induce(arguments, corpus)
            additions, replacements, original = split_extended_space(induced)
            file.append(additions, replacements, original)
    else:
        induced = _induce(arguments, corpus)
        write_vectors(induced, out, format=arguments.format)
    table = induced.table
    table = table.assign(
        **{name: table[name].map(escape_unprintable) for name in ("word", "nearest")}
    )
    sys.stdout.write(format_tsv(table.round(3)))
    if induced.coverage is not None:
        for unit, total, before, after in induced.coverage.itertuples():
            change = f"{before:.1%} had a vector before, and {after:.1%} have one now"
            label = "distinct words" if unit == "words" else unit
            print(f"Coverage of the text's {total:,} {label}: {change}.", file=sys.stderr)


def _induce(arguments: argparse.Namespace, corpus: list[Path]) -> "Induced":
    from countbridge._bridge.api import load_map
    from countbridge._text.word_lists import read_word_list

    induced = load_map(arguments.map).induce(
        corpus,
        None if arguments.new_words else read_word_list(arguments.words),
        min_count=arguments.min_count or 1,
        extend=None
        if arguments.extend is None
        else vector_file_argument(arguments.extend, arguments),
        spelling=not arguments.no_spelling,
        min_expected_cosine=arguments.min_expected_cosine,
        threads=arguments.threads,
        **text_options(arguments),
    )
    table = induced.table
    if not len(induced) and (table["evidence"] != "none").any():
        raise CountbridgeError(
            f"{arguments.out}: not written, because no word reaches the threshold set by "
            "--min-expected-cosine; lower the threshold"
        )
    if not len(induced):
        cause = "no word could be induced" if len(table) else "every word already has a vector"
        raise CountbridgeError(f"{arguments.out}: not written, because {cause}; use another corpus")
    return induced
