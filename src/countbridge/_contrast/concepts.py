"""The concepts and axes that a user names, as directions among the word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.spec import Axis
from countbridge._contrast.word_sets import WordSets
from countbridge._errors import CountbridgeError, warn
from countbridge._native.matrices import unit_rows

_NAMED = 10  # words in a message


@dataclass(frozen=True, eq=False)
class Direction:
    """A vector of length 1, or zeros for a concept that has none. It is named by the words used."""

    name: str
    vector: NDArray[np.float32]
    occurrences: int = 0  # of a concept, in the corpus


@dataclass(frozen=True, eq=False)
class Asked:
    """The directions and the word sets that a saved report shows."""

    concepts: Sequence[Direction]
    axes: Sequence[Direction]
    sets: WordSets


def concepts_for(corpus: EmbeddedCorpus, words: Sequence[str]) -> list[Direction]:
    """Those without a vector are named in a warning. At least one must have it."""
    concepts = [_concept(corpus, word) for word in words]
    lost = [concept.name for concept in concepts if not concept.vector.any()]
    if len(lost) == len(concepts):
        raise CountbridgeError(f"no concept has a vector: {_lack(corpus, lost)}; name others")
    if lost:
        warn(f"some concepts have no result: {_lack(corpus, lost)}")
    return concepts


def axis_for(corpus: EmbeddedCorpus, axis: Axis) -> Direction:
    """From the mean of the negative words to that of the positive (Kozlowski et al. 2019)."""
    poles, sides, lost = [], [], []
    for words in axis.positive, axis.negative:
        concepts = [_concept(corpus, word) for word in words]
        vectors = np.array([concept.vector for concept in concepts])
        if not vectors.any():
            raise CountbridgeError(
                f"the axis {axis.name!r:.100} loses a whole side: {_lack(corpus, words)}; "
                "name other words for it"
            )
        poles.append(vectors[vectors.any(axis=1)].mean(axis=0))
        sides.append(tuple(concept.name for concept in concepts if concept.vector.any()))
        lost += [word for word, vector in zip(words, vectors, strict=True) if not vector.any()]
    if np.allclose(poles[0], poles[1]):
        raise CountbridgeError(f"the axis {axis.name!r:.100} has the same words on both sides")
    if lost:
        warn(f"the axis {axis.name!r:.100} goes on without some words: {_lack(corpus, lost)}")
    return Direction(Axis(*sides).name, unit_rows((poles[0] - poles[1])[None])[0])


def _concept(corpus: EmbeddedCorpus, word: str) -> Direction:
    """Variants, as in `tax|taxes` or `immigr*`, are averaged. A phrase needs its own vector."""
    if "|" in word and corpus.matching.forms([word])[0] not in corpus.overlap.row_of:
        word = (
            "|".join(each for each in word.split("|") if _concept(corpus, each).vector.any())
            or word
        )
    variants, [form] = corpus.variants(word), corpus.matching.forms([word])
    forms = [form] if form in corpus.overlap.row_of else ["_".join(each) for each in variants]
    vector = unit_rows(corpus.word_vectors(forms).sum(axis=0, keepdims=True))[0]
    return Direction(word, vector, len(corpus.embedder.concordance.find(variants)))


def _lack(corpus: EmbeddedCorpus, words: Sequence[str]) -> str:
    named = ", ".join(f"{word!r:.40}" for word in words[:_NAMED])
    more = f" and {len(words) - _NAMED:,} more" if len(words) > _NAMED else ""
    return f"there is none for {named}{more} in {corpus.origin}"
