"""`cb.train`, which the command calls too."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

from countbridge._errors import warn
from countbridge._native.threads import thread_count
from countbridge._options import check_keywords
from countbridge._spaces.space import Space
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.glove_python import check_glove_python
from countbridge._training.options import TrainOptions
from countbridge._training.spec import Model
from countbridge._training.train import checkpoint_beside, train_vectors


@check_keywords(TrainOptions, TextSpec)
def train(
    corpus: Corpus,
    model: Model = "sgns",
    dimensions: int = 100,
    *,
    window: int = 5,
    min_count: int = 5,
    seed: int = 0,
    **options: Any,
) -> Space:
    """Train word vectors on a corpus, just as `countbridge train` does.

    Args:
        corpus: As for `fit`.
        model: "sgns", "cbow", "glove", or "svd" for the SVD of PPMI.
        dimensions: The length of each vector.
        window: The words on each side that are a word's context.
        min_count: Words that occur fewer times get no vector.
        seed: The same seed gives the same vectors.
        options: The command's other flags, such as `epochs=10`, `backend="gensim"`, `threads=4`,
            `cds=1` or `field="body"`. `--del` is `del_`.

    Returns:
        A dense `Space`, by falling count of its words.

    Example:
        >>> from gensim.test.utils import datapath
        >>> cb.train(datapath("lee_background.cor"), model="svd", dimensions=20)
        <Space of 1,798 words in 20 dimensions>
    """
    names = {each.name for each in fields(TextSpec)}
    text = {name: options.pop(name) for name in names & set(options)}
    asked = TrainOptions(model, dimensions, window, min_count, seed, **options)
    with training(corpus, TextSpec(**text), asked) as space:
        return space


@contextmanager
def training(
    corpus: Corpus, text: TextSpec, options: TrainOptions, out: Path | None = None
) -> Iterator[Space]:
    """Yield the vectors. Beside `out`, a checkpoint is kept until the block has ended."""
    spec, threads = options.spec, thread_count(options.threads)
    glove_python = options.glove_python or "python3.8"
    if not spec.reproducible:
        warn(f"{spec.backend}'s threads race, so reruns will differ; leave out --threads for that")
    if spec.backend == "glove-python":
        check_glove_python(glove_python)
    tokens = tokenize_corpus(corpus, text, threads)
    vocab = build_vocabulary(tokens, options.min_count)
    with checkpoint_beside(out, tokens, vocab, spec) if out else nullcontext() as checkpoint:
        yield train_vectors(tokens, vocab, spec, options.view, threads, glove_python, checkpoint)
