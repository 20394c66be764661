"""`countbridge count`: a corpus's vocabulary and co-occurrence counts."""

import argparse
import sys

from countbridge._cli.options import (
    add_corpus,
    add_counting,
    add_running,
    add_text_options,
    given_corpus,
    text_options,
)
from countbridge._counting.spec import ContextSpec, parse_size
from countbridge._errors import CountbridgeError, printable
from countbridge._io.outputs import claim_outputs, writing_outputs
from countbridge._io.paths import user_path
from countbridge._text.spec import TextSpec

PURPOSE = (
    "Count how often each word of a corpus occurs near each other word. It writes the vocabulary, "
    "and a sparse matrix that scipy reads."
)
EXAMPLE = "countbridge count --corpus novels/ --out counts"

_FILES = ["vocab.tsv", "counts.npz"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the corpus and the options."""
    add = parser.add_argument_group("required").add_argument
    add_corpus(add)
    add("--out", required=True, metavar="DIR", help="the folder for vocab.tsv and counts.npz")
    add = parser.add_argument_group("counting").add_argument
    add_counting(add)
    add(
        "--memory",
        type=_size,
        default="2GB",
        metavar="SIZE",
        help="the most to use; the rest goes to disk beside DIR (default: 2GB)",
    )
    add_text_options(parser)
    add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write vocab.tsv and counts.npz into the folder, whose other files are left alone."""
    from countbridge._counting.cooccurrence import Scratch, count_on_disk
    from countbridge._counting.stored import write_counts_npz
    from countbridge._text.tokenizer import tokenize_corpus
    from countbridge._text.vocabulary import build_vocabulary, vocab_text

    folder, context = user_path(arguments.out), ContextSpec(arguments.window)
    outputs = [folder / name for name in _FILES]
    corpus = given_corpus(arguments, outputs)
    claim_outputs(folder, "count", _FILES)
    tokens = tokenize_corpus(
        corpus, TextSpec(**text_options(arguments)), arguments.threads, near=folder
    )
    vocab = build_vocabulary(tokens, arguments.min_count)
    scratch = Scratch(folder, arguments.memory, arguments.threads)
    matrix = count_on_disk(tokens, vocab, context, scratch).matrix
    with writing_outputs(folder, "count", _FILES) as drafts:
        drafts["vocab.tsv"].write_bytes(vocab_text(vocab).encode())
        write_counts_npz(drafts["counts.npz"], matrix)
    if sys.stderr.isatty():
        print(
            f"{printable(arguments.out)}: {tokens.counts.sum():,} tokens, {len(vocab):,} words, "
            f"{len(matrix.counts):,} non-zero counts",
            file=sys.stderr,
        )


def _size(text: str) -> int:
    try:
        return parse_size(text)
    except CountbridgeError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
