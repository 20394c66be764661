"""`countbridge induce`: vectors for new words."""

import argparse
import sys
from os.path import realpath

from countbridge._cli.options import (
    add_corpus,
    add_output_format,
    add_threads,
    add_vector_options,
    given_corpus,
    positive_int,
    read_given_vectors,
    text_spec,
)
from countbridge._errors import CountbridgeError, printable

EXAMPLE = "countbridge induce map --corpus notes.txt --new-words --out new.txt > new.tsv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the map, the text, the words and the options."""
    parser.add_argument("map", metavar="MAP", help="a folder that `countbridge fit` wrote")
    add_corpus(parser)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--words", metavar="FILE", help="the words, one a line")
    which.add_argument(
        "--new-words", action="store_true", help="every word of the corpus that has no vector"
    )
    add = parser.add_argument
    add("--min-count", type=positive_int, metavar="N", help="for --new-words (default: 1)")
    add("--out", required=True, metavar="FILE", help="the vectors; a table of the words is printed")
    add("--extend", metavar="VECTORS", help="write these vectors, unchanged, before the new ones")
    add_output_format(parser)
    add_vector_options(parser)
    add_threads(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the vectors, and print a row for each word."""
    from countbridge._bridge.bridge import map_tokens
    from countbridge._bridge.induce import induce
    from countbridge._bridge.stored import read_map
    from countbridge._io.tsv import table_text
    from countbridge._spaces.vector_files import write_vectors
    from countbridge._text.word_lists import read_word_list

    if arguments.min_count and not arguments.new_words:
        raise CountbridgeError("--min-count goes with --new-words; leave it out")
    # Vectors may be extended in place, so long as every old row is written again.
    keeps_all = not (arguments.skip_bad_rows or arguments.vectors_words)
    in_place = (
        keeps_all and arguments.extend and realpath(arguments.extend) == realpath(arguments.out)
    )
    inputs = arguments.map, arguments.words, None if in_place else arguments.extend
    corpus = given_corpus(arguments, [arguments.out], *inputs)
    fitted = read_map(arguments.map)
    words = None if arguments.new_words else read_word_list(arguments.words)
    old = None if arguments.extend is None else read_given_vectors(arguments.extend, arguments)
    induced = induce(
        fitted,
        map_tokens(fitted, corpus, text_spec(arguments), arguments.threads),
        words,
        min_count=arguments.min_count or 1,
        extend=old,
        extend_name=str(arguments.extend),
        threads=arguments.threads,
    )
    if not len(induced):
        cause = "no word has evidence" if len(induced.table) else "every word has a vector already"
        raise CountbridgeError(f"{arguments.out}: not written, as {cause}; give other text")
    write_vectors(induced, arguments.out, format=arguments.format)
    table = induced.table.assign(word=induced.table["word"].map(printable)).round(3)
    sys.stdout.write(table_text(table, "the table of words"))
