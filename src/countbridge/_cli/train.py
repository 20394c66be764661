"""`countbridge train`: word vectors from a corpus."""

import argparse
import math
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from countbridge._cli.options import (
    add_corpus,
    add_output_format,
    given_corpus,
    natural_int,
    positive_int,
    text_options,
)
from countbridge._counting.spec import Subsampling
from countbridge._errors import CountbridgeError, require_gensim, warn
from countbridge._io.paths import user_path
from countbridge._native.threads import thread_count
from countbridge._text.spec import TextSpec
from countbridge._training.spec import (
    GloveBackend,
    Model,
    Normalization,
    Switch,
    TrainSpec,
    ViewSpec,
    Word2vecBackend,
    WordPlusContext,
    check_applies,
    default_view,
    distance_weight,
    paper_spec,
)

EXAMPLE = "countbridge train --corpus notes.txt --model sgns --out vectors.txt"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the corpus, the model and its hyperparameters."""
    add_corpus(parser)
    add = parser.add_argument
    add("--model", required=True, choices=get_args(Model))
    add("--out", required=True, metavar="FILE", help="the file of vectors to write")
    add_output_format(parser)
    add("--dim", type=_at_most(10_000), default=100, metavar="N", help="default: 100")
    add("--epochs", type=_at_most(1_000_000), metavar="N", help="default: 5, and 15 for glove")
    add("--window", type=_at_most(100), default=5, metavar="N", help="on each side (default: 5)")
    add("--min-count", type=positive_int, default=5, metavar="N", help="default: 5")
    add("--seed", type=natural_int, default=0, metavar="N", help="default: 0")
    add(
        "--threads",
        type=positive_int,
        metavar="N",
        help="default: all cores where that changes no result. gensim and glove-python train on "
        "one; more is faster there, but gives up identical reruns",
    )
    add(
        "--backend",
        choices=sorted({*get_args(GloveBackend), *get_args(Word2vecBackend)}),
        help="default: native for glove, and gensim for sgns and cbow, where native is faster",
    )
    add(
        "--glove-python",
        metavar="PYTHON",
        help="the interpreter that has glove-python-binary (default: python3.8)",
    )
    add = parser.add_argument_group("hyperparameters of Levy et al. (2015)").add_argument
    add("--dyn", choices=get_args(Switch), help="weigh contexts by distance")
    add("--sub", choices=get_args(Subsampling), help="drop tokens with probability 1 - sqrt(T/f)")
    add("--sub-threshold", type=_above_zero, metavar="T", help="default: 1e-5")
    add("--del", choices=get_args(Switch), help="remove rare words before taking windows")
    add("--neg", type=_at_most(1000), metavar="K", help="negatives; for svd, a shift of log K")
    add("--cds", type=_above_zero, metavar="POWER", help="on context counts (default: 0.75)")
    add("--wc", choices=get_args(WordPlusContext), help="default: w, and w+c for the native glove")
    add("--eig", type=_power, metavar="POWER", help="on singular values (default: 0.5)")
    add("--nrm", choices=get_args(Normalization), help="unit length (default: none)")


def run(arguments: argparse.Namespace) -> None:
    """Check the settings, train, and write the vectors."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    check_applies(given, arguments.model, "--")
    spec = _train_spec(arguments, given)
    view = _view_spec(spec, given)
    _check_combination(spec, view, given)
    if spec.backend == "gensim":
        require_gensim(f"without --backend native, --model {spec.model}")
    _check_destination(user_path(arguments.out))
    corpus = given_corpus(arguments, [arguments.out])
    if not spec.reproducible:
        warn(f"{spec.backend}'s threads race, so reruns will differ; leave out --threads for that")

    from countbridge._spaces.vector_files import write_vectors
    from countbridge._text.tokenizer import tokenize_corpus
    from countbridge._text.vocabulary import build_vocabulary
    from countbridge._training.glove_python import check_glove_python
    from countbridge._training.train import checkpoint_beside, train_vectors

    threads, glove_python = thread_count(arguments.threads), arguments.glove_python or "python3.8"
    if spec.backend == "glove-python":
        check_glove_python(glove_python)
    tokens = tokenize_corpus(corpus, TextSpec(**text_options(arguments)), threads)
    vocab = build_vocabulary(tokens, arguments.min_count)
    with checkpoint_beside(user_path(arguments.out), tokens, vocab, spec) as checkpoint:
        space = train_vectors(tokens, vocab, spec, view, threads, glove_python, checkpoint)
        write_vectors(space, arguments.out, format=arguments.format)
    print(
        f"Trained {spec.model} with the {spec.backend} backend: "
        f"{len(space):,} words in {spec.dim} dimensions.",
        file=sys.stderr,
    )


def _train_spec(arguments: argparse.Namespace, given: dict[str, Any]) -> TrainSpec:
    backends = get_args(GloveBackend if arguments.model == "glove" else Word2vecBackend)
    if arguments.backend not in (None, *backends):
        raise CountbridgeError(
            f"--backend {arguments.backend} cannot train {arguments.model}; "
            f"use {' or '.join(backends)}"
        )
    spec = paper_spec(
        arguments.model,
        arguments.dim,
        arguments.window,
        arguments.seed,
        epochs=arguments.epochs,
        glove_backend=arguments.backend or "native",
        word2vec_backend=arguments.backend or "gensim",
        reproducible=arguments.threads in (None, 1),
    )
    context = replace(spec.context, seed=arguments.seed)
    if "dyn" in given:
        context = replace(context, dyn=distance_weight(given["dyn"], spec.model))
    if "del" in given:
        context = replace(context, delete_rare=given["del"] == "with")
    if "sub" in given:
        threshold = given.get("sub_threshold", context.sub_threshold)
        context = replace(context, sub=given["sub"], sub_threshold=threshold)
        spec = replace(spec, sample=0.0)
    neg, cds = given.get("neg", spec.neg), given.get("cds", spec.cds)
    return replace(spec, context=context, neg=neg, cds=cds)


def _view_spec(spec: TrainSpec, given: dict[str, Any]) -> ViewSpec:
    view = default_view(spec)
    wc = given["wc"] == "w+c" if "wc" in given else view.wc
    return ViewSpec(wc, given.get("eig", view.eig), given.get("nrm", view.nrm))


def _check_combination(spec: TrainSpec, view: ViewSpec, given: dict[str, Any]) -> None:
    context = spec.context
    if spec.seed >= 2**32:
        raise CountbridgeError(f"--seed must be below {2**32}")
    if "sub_threshold" in given and context.sub == "none":
        raise CountbridgeError("--sub-threshold needs --sub dirty or --sub clean")
    if "glove_python" in given and spec.backend != "glove-python":
        raise CountbridgeError("--glove-python needs --model glove and --backend glove-python")
    if view.wc and spec.backend == "glove-python":
        raise CountbridgeError(
            "--wc w+c does not apply to glove-python: it keeps one tied set of vectors; "
            "use --backend native"
        )
    if spec.backend != "gensim":
        return
    if spec.model == "cbow" and (context.sub == "clean" or not context.delete_rare):
        raise CountbridgeError(
            "--sub clean and --del none do not apply to gensim's cbow: it closes every gap, and "
            "cannot be fed pair by pair; use --backend native"
        )
    if spec.sample and not context.delete_rare:
        raise CountbridgeError(
            "--del none cannot go with gensim's own subsampling, which needs whole sentences; "
            "add --sub none, dirty or clean, or --backend native"
        )


def _check_destination(out: Path) -> None:
    """Training is long, so a name that cannot be written is refused first."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if out.is_dir():
        raise CountbridgeError(f"{out}: is a folder; give the name of a file")
    if not os.access(nearest, os.W_OK) or not (nearest == out or nearest.is_dir()):
        raise CountbridgeError(f"{out}: cannot be written, because of {nearest}; choose another")


def _power(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return number


def _above_zero(text: str) -> float:
    if not (number := _power(text)):
        raise argparse.ArgumentTypeError("it must be above 0")
    return number


def _at_most(limit: int) -> Callable[[str], int]:
    def bounded(text: str) -> int:
        if (number := positive_int(text)) > limit:
            raise argparse.ArgumentTypeError(f"{number} is above the limit of {limit:,}")
        return number

    return bounded
