"""`countbridge train`: word vectors from a corpus."""

import argparse
import os
import sys
from dataclasses import fields
from pathlib import Path
from typing import get_args

from countbridge._cli.options import (
    add_corpus,
    add_counting,
    add_output_format,
    add_text_options,
    given_corpus,
    natural_int,
    positive_int,
    text_options,
)
from countbridge._counting.spec import Subsampling
from countbridge._errors import CountbridgeError
from countbridge._io.paths import user_path
from countbridge._text.spec import TextSpec
from countbridge._training.options import TrainOptions
from countbridge._training.spec import (
    GloveBackend,
    Model,
    Normalization,
    Switch,
    Word2vecBackend,
    WordPlusContext,
)

PURPOSE = (
    "Train word vectors on a corpus: word2vec's skip-gram (sgns) or cbow, GloVe, or the SVD of "
    "the corpus's PPMI matrix."
)
EXAMPLE = "countbridge train --corpus notes.txt --model sgns --out vectors.txt"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the corpus, the model and its hyperparameters."""
    add = parser.add_argument_group("required").add_argument
    add_corpus(add)
    add("--model", required=True, choices=get_args(Model), help="svd is the quickest")
    add("--out", required=True, metavar="FILE", help="the file of vectors to write")

    add = parser.add_argument_group("the vectors").add_argument
    add(
        "--dim",
        dest="dimensions",
        type=positive_int,
        default=100,
        metavar="N",
        help="the length of each vector (default: 100)",
    )
    add_counting(add)
    add(
        "--epochs",
        type=positive_int,
        metavar="N",
        help="passes over the corpus (default: 5, and 15 for glove)",
    )
    add_output_format(add)

    add = parser.add_argument_group("hyperparameters of Levy et al. (2015)").add_argument
    add("--dyn", choices=get_args(Switch), help="let nearer contexts count for more")
    add(
        "--sub",
        choices=get_args(Subsampling),
        help="drop a token of frequency f with probability 1 - sqrt(T/f)",
    )
    add("--sub-threshold", type=float, metavar="T", help="the T of --sub (default: 1e-5)")
    add(
        "--del",
        dest="del_",
        choices=get_args(Switch),
        help="remove rare words before taking windows",
    )
    add(
        "--neg",
        type=positive_int,
        metavar="K",
        help="negative samples; for svd, log K is taken off each PMI",
    )
    add("--cds", type=float, metavar="POWER", help="the power of context counts (default: 0.75)")
    add(
        "--wc",
        choices=get_args(WordPlusContext),
        help="w+c adds each word's context vector (default: w, and w+c for the native glove)",
    )
    add("--eig", type=float, metavar="POWER", help="the power of singular values (default: 0.5)")
    add("--nrm", choices=get_args(Normalization), help="what to scale to length 1 (default: none)")
    add_text_options(parser)

    add = parser.add_argument_group("running").add_argument
    add(
        "--backend",
        choices=sorted({*get_args(GloveBackend), *get_args(Word2vecBackend)}),
        help="whose code trains (default: native, which is ours and much the fastest)",
    )
    add(
        "--glove-python",
        metavar="PYTHON",
        help="the interpreter that has glove-python-binary (default: python3.8)",
    )
    add("--seed", type=natural_int, default=0, metavar="N", help="fixes all chance (default: 0)")
    add(
        "--threads",
        type=positive_int,
        metavar="N",
        help="cores to use (default: all, but one for gensim and glove-python, whose reruns "
        "differ on more)",
    )


def run(arguments: argparse.Namespace) -> None:
    """Check the settings, train, and write the vectors."""
    options = TrainOptions(
        **{each.name: getattr(arguments, each.name) for each in fields(TrainOptions)}
    )
    out = user_path(arguments.out)
    _check_destination(out)
    corpus = given_corpus(arguments, [out])

    from countbridge._spaces.vector_files import write_vectors
    from countbridge._training.api import training

    with training(corpus, TextSpec(**text_options(arguments)), options, out) as space:
        write_vectors(space, out, format=arguments.format)
    spec = options.spec
    print(
        f"Trained {spec.model} with the {spec.backend} backend: "
        f"{len(space):,} words in {spec.dim} dimensions.",
        file=sys.stderr,
    )


def _check_destination(out: Path) -> None:
    """Training is long, so a name that cannot be written is refused first."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if out.is_dir():
        raise CountbridgeError(f"{out}: is a folder; give the name of a file")
    if not os.access(nearest, os.W_OK) or not (nearest == out or nearest.is_dir()):
        raise CountbridgeError(f"{out}: cannot be written, because of {nearest}; choose another")
