"""Dispatch from a tokenised corpus and a `TrainSpec` to the right model and backend."""

import zlib
from contextlib import AbstractContextManager, nullcontext
from itertools import compress
from pathlib import Path

from countbridge._counting.cooccurrence import count_cooccurrences, weight_scale
from countbridge._counting.stream import filtered_chunks
from countbridge._counting.weighting import apply_weighting
from countbridge._errors import warn
from countbridge._io.checkpoints import Checkpoint, temporary_checkpoint
from countbridge._native.matrices import row_norms
from countbridge._spaces.space import Space
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._training import glove, native_word2vec, svd
from countbridge._training.glove_python import run_glove_python
from countbridge._training.model import TrainedModel, no_pairs_error, word_vectors
from countbridge._training.spec import PostprocessingSpec, TrainSpec


def train_vectors(
    tokens: Tokens,
    vocab: Vocabulary,
    spec: TrainSpec,
    postprocessing: PostprocessingSpec,
    threads: int,
    glove_python: str,
    checkpoint: Checkpoint | None = None,
) -> Space:
    """Train a model and return its vectors, dropping words that have no contexts.

    `glove_python` is the interpreter to use for the glove-python backend.
    """
    model = _train_model(tokens, vocab, spec, threads, glove_python, checkpoint)
    vectors = word_vectors(model, postprocessing)
    is_trained = row_norms(vectors) > 0
    if not is_trained.all():
        warn(
            f"{len(vocab) - is_trained.sum():,} of {len(vocab):,} words have no context "
            f"to learn from and were dropped, such as {vocab.words[is_trained.argmin()]!r:.60}"
        )
    return Space(compress(vocab.words, is_trained), vectors[is_trained])


def open_checkpoint(
    out: Path, tokens: Tokens, vocab: Vocabulary, spec: TrainSpec
) -> AbstractContextManager[Checkpoint | None]:
    """Open a temporary checkpoint next to the output file `out`.

    Only a run with the same corpus and settings can resume from the checkpoint. The context manager
    yields None if the trainer cannot resume, or if `out` is a device such as /dev/stdout.
    """
    if not spec.is_native_word2vec or any(map(out.is_relative_to, ("/dev", "/proc"))):
        return nullcontext()
    checksums = list(map(zlib.crc32, filtered_chunks(tokens, vocab, spec.context)))
    return temporary_checkpoint(f"{out}.countbridge", (), f"{spec} {len(vocab)} {checksums}")


def train_word2vec_model(
    tokens: Tokens, vocab: Vocabulary, spec: TrainSpec, threads: int, checkpoint: Checkpoint | None
) -> TrainedModel:
    """Train SGNS or CBOW with the spec's backend. gensim ignores the checkpoint."""
    if spec.backend == "native":
        return native_word2vec.train(tokens, vocab, spec, threads, checkpoint)
    from countbridge._training import word2vec  # lazy: gensim is optional and slow to import

    return word2vec.train(tokens, vocab, spec, threads)


def _train_model(
    tokens: Tokens,
    vocab: Vocabulary,
    spec: TrainSpec,
    threads: int,
    glove_python: str,
    checkpoint: Checkpoint | None,
) -> TrainedModel:
    if spec.model in ("sgns", "cbow"):
        return train_word2vec_model(tokens, vocab, spec, threads, checkpoint)
    counts = count_cooccurrences(tokens, vocab, spec.context, threads)
    scale = weight_scale(spec.context)
    if not counts.nnz:
        raise no_pairs_error()
    if spec.model == "svd":
        return svd.truncated_svd(
            apply_weighting(counts, scale, spec.weight), spec.dim, spec.seed, threads
        )
    if spec.backend == "glove-python":
        return run_glove_python(counts, scale, spec, threads, glove_python)
    return glove.train(counts, scale, spec, threads)
