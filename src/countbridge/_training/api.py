"""`cb.train`, and the training pipeline that it shares with `countbridge train`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

from countbridge._errors import warn
from countbridge._native.threads import thread_count
from countbridge._options import check_keywords, option
from countbridge._spaces.space import Space
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.glove_python import check_glove_python
from countbridge._training.options import TrainOptions
from countbridge._training.spec import Model
from countbridge._training.train import open_checkpoint, train_vectors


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
    """Train word vectors on a corpus with word2vec, GloVe or SVD.

    This is the Python equivalent of `countbridge train`, and gives the same vectors.

    Args:
        corpus: A path to a file or folder, a glob, a list of those, an iterable of token lists, or
            a data frame or dataset with one text per row.
        model: "sgns" (skip-gram with negative sampling), "cbow", "glove", or "svd" (truncated SVD
            of the PPMI matrix).
        dimensions: Number of dimensions of each vector.
        window: Number of context words on each side of a word.
        min_count: Words that occur fewer times than this are excluded from the vocabulary.
        seed: Random seed. The same seed gives the same vectors, unless the gensim or glove-python
            backend runs on more than one thread.
        **options: The training options are `epochs`, `threads`, `backend` ("native", "gensim" or
            "glove-python") and `glove_python` (the interpreter for the glove-python backend). The
            hyperparameters of Levy et al. (2015) are `dyn`, `sub`, `sub_threshold`, `del_`, `neg`,
            `cds`, `wc`, `eig` and `nrm`; `countbridge train --help` lists their values. The
            options for reading the corpus are `format`, `encoding`, `tokenized`, `join_lines`,
            `field`, `column`, `social`, `strip_markup` and `skip_bad_bytes`.

    Returns:
        A dense `Space`, with the most frequent words first.

    Raises:
        CountbridgeError: If an option is invalid or does not apply to the model, the backend is
            not installed, the corpus cannot be read or is too small, or training diverges.

    Example:
        >>> from gensim.test.utils import datapath
        >>> cb.train(datapath("lee_background.cor"), model="svd", dimensions=20)
        <Space of 1,798 words in 20 dimensions>

    References:
        - Mikolov et al. (2013). Distributed Representations of Words and Phrases and their
          Compositionality. NIPS.
        - Pennington et al. (2014). GloVe: Global Vectors for Word Representation. EMNLP.
        - Levy et al. (2015). Improving Distributional Similarity with Lessons Learned from Word
          Embeddings. TACL.
    """
    text_keywords = {field.name for field in fields(TextSpec)}
    text_options = {name: options.pop(name) for name in text_keywords & set(options)}
    train_options = TrainOptions(model, dimensions, window, min_count, seed, **options)
    with training_session(corpus, TextSpec(**text_options), train_options) as space:
        return space


@contextmanager
def training_session(
    corpus: Corpus, text_spec: TextSpec, options: TrainOptions, out: Path | None = None
) -> Iterator[Space]:
    """Train vectors on the corpus, and yield them for the caller to save.

    If the output path `out` is given, a checkpoint is kept next to it until the `with` block exits
    successfully.
    """
    spec, threads = options.spec, thread_count(options.threads)
    glove_python = options.glove_python or "python3.8"
    if not spec.reproducible:
        warn(
            f"multithreaded {spec.backend} is not deterministic, so reruns will differ; "
            f"omit {option('threads')} for reproducible vectors"
        )
    if spec.backend == "glove-python":
        check_glove_python(glove_python)
    tokens = tokenize_corpus(corpus, text_spec, threads)
    vocab = build_vocabulary(tokens, options.min_count)
    with open_checkpoint(out, tokens, vocab, spec) if out else nullcontext() as checkpoint:
        yield train_vectors(
            tokens, vocab, spec, options.postprocessing, threads, glove_python, checkpoint
        )
