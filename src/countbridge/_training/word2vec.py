"""The gensim backend for SGNS and CBOW, which streams the filtered corpus.

Filtering drops out-of-vocabulary and subsampled tokens. Some settings require a dropped token to
leave a *gap*, which still takes up a position in the context window. gensim cannot represent gaps,
so for those settings this module forms the windows itself, and passes each (word, context) pair to
gensim as a two-word sentence.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from gensim.models import Word2Vec
from numpy.typing import NDArray

from countbridge._counting.spec import ContextSpec
from countbridge._counting.stream import filtered_chunks
from countbridge._io.progress import progress
from countbridge._native.threads import one_blas_thread
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._training.model import TrainedModel, no_pairs_error
from countbridge._training.spec import TrainSpec

MAX_SENTENCE_LENGTH = 10_000  # gensim silently truncates longer sentences
# Tokens per batch. It is small because all the word pairs of a batch are converted to Python lists.
_BATCH_SIZE = 1 << 14

Chunks = Iterable[NDArray[np.int32]]


def train(tokens: Tokens, vocab: Vocabulary, spec: TrainSpec, threads: int = 1) -> TrainedModel:
    """Train SGNS or CBOW with gensim. `threads` is ignored if `spec.reproducible` is set."""
    return train_word2vec(
        lambda: filtered_chunks(tokens, vocab, spec.context), len(vocab), spec, threads
    )


def train_word2vec(
    read_chunks: Callable[[], Chunks], vocab_size: int, spec: TrainSpec, threads: int = 1
) -> TrainedModel:
    """Train SGNS or CBOW with gensim on a stream of word ids.

    Each call of `read_chunks` starts a new pass over the ids, already filtered by `spec.context`.
    """
    trains_on_pairs = has_gaps(spec.context)
    if spec.context.dyn == "harmonic" or (
        trains_on_pairs and (spec.model == "cbow" or spec.sample)
    ):
        raise ValueError(f"gensim cannot train {spec}")
    counts = np.zeros(vocab_size, np.int64)
    for chunk in read_chunks():
        counts += np.bincount(chunk[chunk >= 0], minlength=vocab_size)
    tokens_per_epoch = _count_tokens_per_epoch(read_chunks(), spec, counts)
    model = Word2Vec(
        vector_size=spec.dim,
        sg=int(spec.model == "sgns"),
        window=1 if trains_on_pairs else spec.context.window,
        shrink_windows=spec.context.dyn == "linear",
        negative=spec.neg,
        ns_exponent=spec.cds,
        sample=spec.sample,
        alpha=spec.step,
        min_count=1,
        sorted_vocab=0,
        seed=spec.seed,
        workers=1 if spec.reproducible else threads,
    )
    # gensim uses an integer word as a row index, so renumber the words that occur as 0, 1, 2, ...
    present_ids, gensim_ids = np.flatnonzero(counts), np.cumsum(counts > 0, dtype=np.int32) - 1
    model.build_vocab_from_freq(dict(enumerate(counts[present_ids].tolist())))

    def read_renumbered_chunks() -> Chunks:
        return (np.where(ids < 0, ids, gensim_ids[ids.clip(0)]) for ids in read_chunks())

    total_tokens = spec.epochs * int(counts.sum())
    with progress(spec.model, total_tokens, " words") as advance, one_blas_thread():
        sentences = _Sentences(read_renumbered_chunks, spec, advance)
        model.train(sentences, total_words=tokens_per_epoch, epochs=spec.epochs)
    if sentences.failure:
        raise sentences.failure
    word_vectors, context_vectors = np.zeros((2, vocab_size, spec.dim), dtype=np.float32)
    word_vectors[present_ids], context_vectors[present_ids] = model.wv.vectors, model.syn1neg
    return TrainedModel(word_vectors, context_vectors)


@dataclass
class _Sentences:
    """A restartable iterable of sentences for gensim, which iterates over it once per epoch.

    gensim hangs if the iterable raises, so an exception is stored in `failure` for the caller.
    """

    read_chunks: Callable[[], Chunks]
    spec: TrainSpec
    advance: Callable[[int], object]
    epoch: int = 0  # the current epoch, counting from 1
    failure: Exception | None = None

    def __iter__(self) -> Iterator[Sequence[int]]:
        self.epoch += 1
        try:
            if not has_gaps(self.spec.context):
                yield from line_sentences(self._chunks())
                return
            rng = np.random.default_rng([self.spec.seed, self.epoch])
            for pairs in window_pairs(self._chunks(), self.spec.context, rng):
                # Creating tuples lazily reduces the load on the garbage collector.
                yield from zip(*pairs.T.tolist(), strict=True)
        except Exception as error:
            self.failure = error

    def _chunks(self) -> Chunks:
        for chunk in self.read_chunks():
            yield chunk
            self.advance(int(np.count_nonzero(chunk >= 0)))


def _count_tokens_per_epoch(chunks: Chunks, spec: TrainSpec, counts: NDArray[np.int64]) -> int:
    """Count the tokens in one epoch. gensim needs this number to schedule its learning rate."""
    if has_gaps(spec.context):
        rng = np.random.default_rng(spec.seed)
        n_tokens = sum(pairs.size for pairs in window_pairs(chunks, spec.context, rng))
    else:
        has_any_pair = any(len(line) > 1 for line in line_sentences(chunks))
        n_tokens = int(counts.sum()) if has_any_pair else 0
    if not n_tokens:
        raise no_pairs_error()
    return n_tokens


def has_gaps(context: ContextSpec) -> bool:
    """Return whether dropped tokens keep their positions in the context window."""
    return context.sub == "clean" or not context.delete_rare


def line_sentences(chunks: Chunks) -> Iterator[list[int]]:
    """Yield each line of a gap-free stream, split into pieces if gensim would truncate it."""
    line: list[int] = []
    for ids in _iter_batches(chunks):
        values, start = ids.tolist(), 0
        for end in np.flatnonzero(ids == LINE_END).tolist():
            line += values[start:end]
            for offset in range(0, len(line), MAX_SENTENCE_LENGTH):
                yield line[offset : offset + MAX_SENTENCE_LENGTH]
            line, start = [], end + 1
        line += values[start:]
        while len(line) > MAX_SENTENCE_LENGTH:
            yield line[:MAX_SENTENCE_LENGTH]
            del line[:MAX_SENTENCE_LENGTH]
    if line:
        yield line


def window_pairs(
    chunks: Chunks, context: ContextSpec, rng: np.random.Generator
) -> Iterator[NDArray[np.int32]]:
    """Yield arrays of (earlier word, later word) pairs, in corpus order.

    With a dynamic window, each word samples its window size, so a pair at distance k is kept with
    probability (window - k + 1) / window.
    """
    window = context.window
    distances = np.arange(1, window + 1)
    previous_ids = np.full(window, LINE_END, dtype=np.int32)
    for batch in _iter_batches(chunks):
        ids = np.concatenate([previous_ids, batch])
        previous_ids = ids[-window:]
        positions = window + np.flatnonzero(batch >= 0)
        earlier_ids = ids[positions[:, None] - distances]
        is_pair = (earlier_ids >= 0) & ~np.logical_or.accumulate(earlier_ids == LINE_END, axis=1)
        if context.dyn == "linear":
            is_pair &= distances <= rng.integers(1, window + 1, size=(len(positions), 1))
        later_ids = np.repeat(ids[positions], is_pair.sum(axis=1))
        yield np.column_stack([earlier_ids[is_pair], later_ids])


def _iter_batches(chunks: Chunks) -> Iterator[NDArray[np.int32]]:
    for chunk in chunks:
        for start in range(0, len(chunk), _BATCH_SIZE):
            yield chunk[start : start + _BATCH_SIZE]
