"""`countbridge count`: write the vocabulary and co-occurrence counts of a corpus."""

import argparse
import sys

from countbridge._cli.options import (
    add_corpus_option,
    add_counting_options,
    add_run_options,
    add_text_options,
    resolve_corpus,
    text_options,
)
from countbridge._counting.spec import ContextSpec, parse_size
from countbridge._errors import CountbridgeError, escape_unprintable
from countbridge._io.outputs import atomic_outputs, check_outputs_replaceable
from countbridge._io.paths import user_path
from countbridge._text.spec import TextSpec

PURPOSE = (
    "Count word co-occurrences in a corpus. Writes the vocabulary and a sparse count matrix in "
    "scipy's .npz format."
)
EXAMPLE = "countbridge count --corpus novels/ --out counts"

_OUTPUT_FILES = ["vocab.tsv", "counts.npz"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add_corpus_option(add)
    add("--out", required=True, metavar="DIR", help="output folder for vocab.tsv and counts.npz")
    add = parser.add_argument_group("counting").add_argument
    add_counting_options(add)
    add(
        "--memory",
        type=_parse_memory_size,
        default="2GB",
        metavar="SIZE",
        help="memory limit; excess counts go to temporary files next to DIR (default: 2GB)",
    )
    add_text_options(parser)
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write vocab.tsv and counts.npz to the output folder, leaving its other files untouched."""
    from countbridge._counting.cooccurrence import CountingResources, count_on_disk
    from countbridge._counting.stored import write_counts_npz
    from countbridge._text.tokenizer import tokenize_corpus
    from countbridge._text.vocabulary import build_vocabulary, format_vocab

    folder, context = user_path(arguments.out), ContextSpec(arguments.window)
    outputs = [folder / name for name in _OUTPUT_FILES]
    corpus = resolve_corpus(arguments, outputs)
    check_outputs_replaceable(folder, "count", _OUTPUT_FILES)
    tokens = tokenize_corpus(
        corpus, TextSpec(**text_options(arguments)), arguments.threads, scratch_path=folder
    )
    vocab = build_vocabulary(tokens, arguments.min_count)
    resources = CountingResources(folder, arguments.memory, arguments.threads)
    matrix = count_on_disk(tokens, vocab, context, resources).matrix
    with atomic_outputs(folder, "count", _OUTPUT_FILES) as temp_paths:
        temp_paths["vocab.tsv"].write_bytes(format_vocab(vocab).encode())
        write_counts_npz(temp_paths["counts.npz"], matrix)
    if sys.stderr.isatty():
        print(
            f"{escape_unprintable(arguments.out)}: {tokens.counts.sum():,} tokens, {len(vocab):,} "
            f"vocabulary words, {len(matrix.counts):,} non-zero counts",
            file=sys.stderr,
        )


def _parse_memory_size(text: str) -> int:
    try:
        return parse_size(text)
    except CountbridgeError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
