"""`countbridge distill`: fit static token vectors that approximate a sentence encoder."""

import argparse
import os
from contextlib import suppress

from countbridge._cli.options import (
    add_corpus_option,
    add_run_options,
    add_text_options,
    positive_int,
    resolve_corpus,
    text_options,
)
from countbridge._errors import escape_unprintable
from countbridge._io.paths import user_path

PURPOSE = (
    "Distil a sentence encoder into static token vectors. For a text like those in your corpus, "
    "the sum of its token vectors approximates the encoder's embedding. Prints scores on held-out "
    "texts. The saved encoder needs no neural network, and can also be loaded by model2vec and "
    "sentence-transformers."
)
EXAMPLE = "countbridge distill --corpus notes.txt --encoder all-MiniLM-L6-v2 --out encoder"

_MAX_PRINTED_TEXTS, _EXCERPT_LENGTH = 5, 80


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add_corpus_option(add)
    add("--out", required=True, metavar="FOLDER", help="the folder to save the encoder in")
    group = parser.add_argument_group("teacher (choose one)")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--encoder", metavar="MODEL", help="the name or folder of a sentence-transformers model")
    add(
        "--embeddings",
        metavar="FILE_OR_COLUMN",
        help="a .npy file with one row per text, or the name of a corpus column with embeddings",
    )
    add = parser.add_argument_group("method").add_argument
    add(
        "--tokenizer",
        metavar="FOLDER",
        help="a folder with a tokenizer.json (default: use the encoder's, or train one)",
    )
    add("--dim", type=positive_int, metavar="N", help="number of dimensions to keep (default: all)")
    add_text_options(parser)
    add_run_options(parser, "which texts are held out")


def run(arguments: argparse.Namespace) -> None:
    """Fit and save a static encoder, and print its scores on held-out texts."""
    if arguments.threads:  # limit the thread pools of tokenizers and torch
        os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    from countbridge._distill.api import distill
    from countbridge._distill.stored import ENCODER
    from countbridge._io.folders import check_destination

    check_destination(arguments.out, ENCODER)
    checkpoint = f"{user_path(arguments.out).absolute()}.checkpoint"
    inputs = arguments.embeddings, arguments.encoder, arguments.tokenizer
    static_encoder = distill(
        resolve_corpus(arguments, [arguments.out], checkpoint, *inputs),
        arguments.encoder,
        embeddings=arguments.embeddings,
        tokenizer=arguments.tokenizer,
        dim=arguments.dim,
        checkpoint=checkpoint,
        seed=arguments.seed,
        threads=arguments.threads,
        **text_options(arguments),
    )
    static_encoder.save(arguments.out)
    with suppress(OSError):
        os.rmdir(checkpoint)
    n_tokens, n_dims = static_encoder.vectors.shape
    summary = static_encoder.summary
    print(
        f"Fitted {n_tokens:,} token vectors of {n_dims:,} dimensions on {summary['texts']:,} "
        f"distinct texts.\n\nScores on {summary['held_out']:,} held-out texts, by number "
        "of training texts:"
    )
    print(static_encoder.quality.to_string(index=False, float_format="{:z.3f}".format))
    print("\nHeld-out texts with the lowest cosine:")
    assert static_encoder.worst is not None
    for row in static_encoder.worst.head(_MAX_PRINTED_TEXTS).itertuples():
        text = " ".join(row.text.split())
        excerpt = text if len(text) <= _EXCERPT_LENGTH else f"{text[:_EXCERPT_LENGTH]}..."
        print(escape_unprintable(f"{row.cosine:z.2f}  {row.file}, line {row.line}: {excerpt}"))
