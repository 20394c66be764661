"""Options of the commands that read or write vector files."""

import argparse


def add_skip_bad_rows(parser: argparse.ArgumentParser) -> None:
    """Sets `skip_bad_rows`, for `read_vectors`."""
    parser.add_argument(
        "--skip-bad-rows",
        action="store_true",
        help="leave out vectors with nan, inf or a word that is not UTF-8",
    )


def add_output_format(parser: argparse.ArgumentParser) -> None:
    """Sets `format`, for `write_vectors`."""
    parser.add_argument(
        "--format",
        choices=("text", "binary", "glove"),
        help="word2vec text or binary, or text with no header (default: binary if the name ends "
        "in .bin, else text; a further .gz, .bz2, .xz or .zip compresses)",
    )
