"""`countbridge train`: train word vectors on a corpus."""

import argparse
import os
import sys
from dataclasses import fields
from pathlib import Path
from typing import get_args

from countbridge._cli.options import (
    add_corpus_option,
    add_counting_options,
    add_output_format,
    add_text_options,
    non_negative_int,
    positive_int,
    resolve_corpus,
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
    "Train word vectors on a corpus with word2vec (sgns or cbow), GloVe, or truncated SVD of the "
    "PPMI matrix."
)
EXAMPLE = "countbridge train --corpus notes.txt --model sgns --out vectors.txt"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add_corpus_option(add)
    add("--model", required=True, choices=get_args(Model), help="model type; svd is the fastest")
    add("--out", required=True, metavar="FILE", help="output vector file")

    add = parser.add_argument_group("vectors").add_argument
    add(
        "--dim",
        dest="dimensions",
        type=positive_int,
        default=100,
        metavar="N",
        help="number of dimensions (default: 100)",
    )
    add_counting_options(add)
    add(
        "--epochs",
        type=positive_int,
        metavar="N",
        help="passes over the corpus (default: 5, or 15 for glove)",
    )
    add_output_format(add)

    add = parser.add_argument_group("hyperparameters of Levy et al. (2015)").add_argument
    add("--dyn", choices=get_args(Switch), help="dynamic window: weight contexts by distance")
    add(
        "--sub",
        choices=get_args(Subsampling),
        help="subsampling: drop a token of relative frequency f with probability 1 - sqrt(T/f)",
    )
    add("--sub-threshold", type=float, metavar="T", help="threshold T for --sub (default: 1e-5)")
    add(
        "--del",
        dest="del_",
        choices=get_args(Switch),
        help="delete rare words before forming context windows",
    )
    add(
        "--neg",
        type=positive_int,
        metavar="K",
        help="number of negative samples; for svd, subtract log K from each PMI",
    )
    add(
        "--cds",
        type=float,
        metavar="POWER",
        help="exponent for context distribution smoothing (default: 0.75)",
    )
    add(
        "--wc",
        choices=get_args(WordPlusContext),
        help="write the word vectors alone (w), or add the context vectors to them (w+c) "
        "(default: w, or w+c for glove with the native backend)",
    )
    add(
        "--eig",
        type=float,
        metavar="POWER",
        help="exponent applied to the singular values (default: 0.5)",
    )
    add(
        "--nrm",
        choices=get_args(Normalization),
        help="L2-normalise rows, columns or both (default: none)",
    )
    add_text_options(parser)

    add = parser.add_argument_group("running").add_argument
    add(
        "--backend",
        choices=sorted({*get_args(GloveBackend), *get_args(Word2vecBackend)}),
        help="training implementation (default: native, which is built in and by far the fastest)",
    )
    add(
        "--glove-python",
        metavar="PYTHON",
        help="for the glove-python backend: a Python interpreter with glove-python-binary "
        "installed (default: python3.8)",
    )
    add("--seed", type=non_negative_int, default=0, metavar="N", help="random seed (default: 0)")
    add(
        "--threads",
        type=positive_int,
        metavar="N",
        help="number of threads (default: all cores, or 1 for gensim and glove-python, which are "
        "reproducible only on one thread)",
    )


def run(arguments: argparse.Namespace) -> None:
    """Validate the options, train the model and write the vectors."""
    options = TrainOptions(
        **{field.name: getattr(arguments, field.name) for field in fields(TrainOptions)}
    )
    out = user_path(arguments.out)
    _check_destination(out)
    corpus = resolve_corpus(arguments, [out])

    from countbridge._spaces.vector_files import write_vectors
    from countbridge._training.api import training_session

    with training_session(corpus, TextSpec(**text_options(arguments)), options, out) as space:
        write_vectors(space, out, format=arguments.format)
    spec = options.spec
    print(
        f"Trained {spec.model} with the {spec.backend} backend: "
        f"{len(space):,} words in {spec.dim} dimensions.",
        file=sys.stderr,
    )


def _check_destination(out: Path) -> None:
    """Reject an unwritable output path before training, which can take a long time."""
    nearest_existing_path = next(path for path in (out, *out.absolute().parents) if path.exists())
    if out.is_dir():
        raise CountbridgeError(f"{out}: is a folder; pass a file name to --out")
    if not os.access(nearest_existing_path, os.W_OK) or not (
        nearest_existing_path == out or nearest_existing_path.is_dir()
    ):
        raise CountbridgeError(
            f"{out}: cannot be written, because {nearest_existing_path} is read-only or is not a "
            "folder; change --out"
        )
