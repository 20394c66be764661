"""SGNS and CBOW by gensim, streamed from a prepared corpus.

gensim closes every gap before it takes windows. So where gaps must stay open, each pair of a word
and a context becomes a sentence of its own.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from gensim.models import Word2Vec
from numpy.typing import NDArray

from countbridge._counting.spec import ContextSpec
from countbridge._counting.stream import prepared_chunks
from countbridge._errors import CountbridgeError
from countbridge._io.progress import progress
from countbridge._native.threads import one_blas_thread
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._training.model import NO_PAIRS, TrainedModel
from countbridge._training.spec import TrainSpec

MAX_SENTENCE = 10_000  # gensim silently drops whatever follows
_SLICE = 1 << 14  # tokens at a time; their pairs become Python lists

Chunks = Iterable[NDArray[np.int32]]


def train(tokens: Tokens, vocab: Vocabulary, spec: TrainSpec, threads: int = 1) -> TrainedModel:
    """SGNS or CBOW, as `spec.model` says. `threads` serve only if it need not be reproducible."""
    return train_word2vec(
        lambda: prepared_chunks(tokens, vocab, spec.context), len(vocab), spec, threads
    )


def train_word2vec(
    read_chunks: Callable[[], Chunks], vocab_size: int, spec: TrainSpec, threads: int = 1
) -> TrainedModel:
    """`read_chunks` starts a pass over the ids, with `spec.context`'s sub and del applied."""
    as_pairs = has_gaps(spec.context)
    if spec.context.dyn == "harmonic" or (as_pairs and (spec.model == "cbow" or spec.sample)):
        raise ValueError(f"gensim cannot train {spec}")
    counts = np.zeros(vocab_size, np.int64)
    for chunk in read_chunks():
        counts += np.bincount(chunk[chunk >= 0], minlength=vocab_size)
    tokens_in_pass = _tokens_in_pass(read_chunks(), spec, counts)
    model = Word2Vec(
        vector_size=spec.dim,
        sg=int(spec.model == "sgns"),
        window=1 if as_pairs else spec.context.window,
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
    # gensim takes an integer key for a position, so the keys must run from 0 with no gap.
    seen, keys = np.flatnonzero(counts), np.cumsum(counts > 0, dtype=np.int32) - 1
    model.build_vocab_from_freq(dict(enumerate(counts[seen].tolist())))

    def read_keys() -> Chunks:
        return (np.where(ids < 0, ids, keys[ids.clip(0)]) for ids in read_chunks())

    total = spec.epochs * int(counts.sum())
    with progress(spec.model, total, " words") as advance, one_blas_thread():
        sentences = _Sentences(read_keys, spec, advance)
        model.train(sentences, total_words=tokens_in_pass, epochs=spec.epochs)
    if sentences.failure:
        raise sentences.failure
    words, contexts = np.zeros((2, vocab_size, spec.dim), dtype=np.float32)
    words[seen], contexts[seen] = model.wv.vectors, model.syn1neg
    return TrainedModel(words, contexts)


@dataclass
class _Sentences:
    """One pass for each iteration. gensim would wait for ever on a failure, so it is kept."""

    read_chunks: Callable[[], Chunks]
    spec: TrainSpec
    advance: Callable[[int], object]
    passes: int = 0
    failure: Exception | None = None

    def __iter__(self) -> Iterator[Sequence[int]]:
        self.passes += 1
        try:
            if not has_gaps(self.spec.context):
                yield from line_sentences(self._chunks())
                return
            rng = np.random.default_rng([self.spec.seed, self.passes])
            for pairs in window_pairs(self._chunks(), self.spec.context, rng):
                # Tuples, made as they are needed, spare the garbage collector.
                yield from zip(*pairs.T.tolist(), strict=True)
        except Exception as error:
            self.failure = error

    def _chunks(self) -> Chunks:
        for chunk in self.read_chunks():
            yield chunk
            self.advance(int(np.count_nonzero(chunk >= 0)))


def _tokens_in_pass(chunks: Chunks, spec: TrainSpec, counts: NDArray[np.int64]) -> int:
    """What gensim will read in one epoch; it lowers the learning rate by this."""
    if has_gaps(spec.context):
        rng = np.random.default_rng(spec.seed)
        tokens = sum(pairs.size for pairs in window_pairs(chunks, spec.context, rng))
    else:
        tokens = int(counts.sum()) if any(len(line) > 1 for line in line_sentences(chunks)) else 0
    if not tokens:
        raise CountbridgeError(NO_PAIRS)
    return tokens


def has_gaps(context: ContextSpec) -> bool:
    """Whether some tokens keep their place in the window without being counted."""
    return context.sub == "clean" or not context.delete_rare


def line_sentences(chunks: Chunks) -> Iterator[list[int]]:
    """The lines of a stream without gaps. A long one is cut, so that gensim reads it all."""
    line: list[int] = []
    for ids in _slices(chunks):
        values, start = ids.tolist(), 0
        for end in np.flatnonzero(ids == LINE_END).tolist():
            line += values[start:end]
            for offset in range(0, len(line), MAX_SENTENCE):
                yield line[offset : offset + MAX_SENTENCE]
            line, start = [], end + 1
        line += values[start:]
        while len(line) > MAX_SENTENCE:
            yield line[:MAX_SENTENCE]
            del line[:MAX_SENTENCE]
    if line:
        yield line


def window_pairs(
    chunks: Chunks, context: ContextSpec, rng: np.random.Generator
) -> Iterator[NDArray[np.int32]]:
    """Arrays of (earlier word, later word), in the text's order.

    With `dyn`, each word draws how far back it reaches, so that a pair at distance k is kept with
    probability (window - k + 1) / window.
    """
    window = context.window
    distances = np.arange(1, window + 1)
    before = np.full(window, LINE_END, dtype=np.int32)
    for piece in _slices(chunks):
        ids = np.concatenate([before, piece])
        before = ids[-window:]
        later = window + np.flatnonzero(piece >= 0)
        earlier = ids[later[:, None] - distances]
        kept = (earlier >= 0) & ~np.logical_or.accumulate(earlier == LINE_END, axis=1)
        if context.dyn == "linear":
            kept &= distances <= rng.integers(1, window + 1, size=(len(later), 1))
        yield np.column_stack([earlier[kept], np.repeat(ids[later], kept.sum(axis=1))])


def _slices(chunks: Chunks) -> Iterator[NDArray[np.int32]]:
    for chunk in chunks:
        for start in range(0, len(chunk), _SLICE):
            yield chunk[start : start + _SLICE]
