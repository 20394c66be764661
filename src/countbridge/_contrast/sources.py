"""Where the vectors come from: a map, pretrained vectors, or the corpus itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from countbridge._bridge.fitted import FittedMap
from countbridge._bridge.prediction import predict, without_spelling
from countbridge._errors import CountbridgeError
from countbridge._spaces.space import Space
from countbridge._text.spec import TextSpec
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.spec import ViewSpec, paper_spec
from countbridge._training.train import train_vectors

_DIMENSIONS, _MIN_COUNT, _FEWEST_WORDS = 100, 5, 20


@dataclass(frozen=True)
class Source:
    """`space` takes the tokens, a seed and the threads. A map also decides how text is cut."""

    name: str
    space: Callable[[Tokens, int, int], Space]
    text: TextSpec


def from_vectors(name: str, read: Callable[[], Space], text: TextSpec) -> Source:
    """`read` is called only when the vectors are needed."""
    return Source(name, lambda *_: read(), text)


def from_map(name: str, fitted: FittedMap, text: TextSpec) -> Source:
    """The vectors that a map keeps. One from before version 3 has none, and so predicts them."""
    tokenized, social = text.tokenized or fitted.tokenized, text.social or fitted.social
    text = replace(text, tokenized=tokenized, social=social)
    return Source(name, lambda *_: _space_of(fitted), text)


def from_corpus(text: TextSpec) -> Source:
    """The SVD of the pooled text's PPMI, which never sees the covariates."""
    return Source("vectors trained on the corpus", _trained, text)


def _space_of(fitted: FittedMap) -> Space:
    if fitted.old_vectors is not None:
        return Space(fitted.old_words, fitted.old_vectors.take(slice(None)))
    vocab = fitted.features.vocab
    found = predict(without_spelling(fitted), vocab.words, fitted.rows, vocab.counts)
    return Space(vocab.words, found.vectors * found.evidence.context.any(axis=1, keepdims=True))


def _trained(tokens: Tokens, seed: int, threads: int) -> Space:
    if (words := int(np.sum(tokens.counts >= _MIN_COUNT))) < _FEWEST_WORDS:
        raise CountbridgeError(
            f"only {words} words of the corpus occur {_MIN_COUNT} times or more, which is too few "
            "to train on; give pretrained vectors, or more text"
        )
    spec = paper_spec("svd", min(_DIMENSIONS, words // 2), seed=seed)
    return train_vectors(
        tokens, build_vocabulary(tokens, _MIN_COUNT), spec, ViewSpec(), threads, ""
    )
