"""Concepts and semantic axes, represented as unit vectors in the word vector space.

`contrast` measures how similar each tested word is to each concept. A concept is a word or phrase,
and may have several variants, as in `tax|taxes` or `immigr*`. A semantic axis runs between two
poles, each of which is a list of words.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.spec import Axis
from countbridge._contrast.word_sets import WordSets
from countbridge._errors import CountbridgeError, warn
from countbridge._native.matrices import unit_rows

_MAX_LISTED_WORDS = 10  # in one message


@dataclass(frozen=True, eq=False)
class Direction:
    """A concept or semantic axis as a unit vector.

    `name` is the concept or axis as the user wrote it, minus any words that have no vector. If none
    of a concept's words has a vector, `name` is left unchanged and `vector` is zero.
    """

    name: str
    vector: NDArray[np.float32]
    occurrences: int = 0  # a concept's count in the corpus


@dataclass(frozen=True, eq=False)
class RequestedAnalyses:
    """The concepts, semantic axes and word sets to include in the saved tables and report."""

    concepts: Sequence[Direction]
    axes: Sequence[Direction]
    sets: WordSets


def build_concepts(corpus: EmbeddedCorpus, words: Sequence[str]) -> list[Direction]:
    """Return a direction for each concept.

    Concepts without a vector cause a warning, or an error if no usable concept remains.
    """
    concepts = [_build_direction(corpus, word) for word in words]
    missing = [concept.name for concept in concepts if not concept.vector.any()]
    if len(missing) == len(concepts):
        raise CountbridgeError(
            f"no concept can be used: {_describe_missing(corpus, missing)}; choose others"
        )
    if missing:
        warn(f"some concepts have no result: {_describe_missing(corpus, missing)}")
    return concepts


def build_axis(corpus: EmbeddedCorpus, axis: Axis) -> Direction:
    """Return the unit vector from the negative pole's centroid to the positive pole's.

    This is the semantic axis of Kozlowski et al. (2019). Words that have no vector are dropped with
    a warning.
    """
    centroids, pole_words, missing = [], [], []
    for words in axis.positive, axis.negative:
        directions = [_build_direction(corpus, word) for word in words]
        vectors = np.array([direction.vector for direction in directions])
        if not vectors.any():
            raise CountbridgeError(
                f"the axis {axis.name!r:.100} has an empty pole: "
                f"{_describe_missing(corpus, words)}; choose other words for it"
            )
        centroids.append(vectors[vectors.any(axis=1)].mean(axis=0))
        pole_words.append(
            tuple(direction.name for direction in directions if direction.vector.any())
        )
        missing += [word for word, vector in zip(words, vectors, strict=True) if not vector.any()]
    if np.allclose(centroids[0], centroids[1]):
        raise CountbridgeError(f"the axis {axis.name!r:.100} has the same words at both poles")
    if missing:
        warn(f"the axis {axis.name!r:.100} omits some words: {_describe_missing(corpus, missing)}")
    return Direction(Axis(*pole_words).name, unit_rows((centroids[0] - centroids[1])[None])[0])


def _build_direction(corpus: EmbeddedCorpus, name: str) -> Direction:
    """Return the direction of a concept or of a word in a pole, averaged over its variants.

    A phrase is looked up as a single entry, with its words joined by underscores.
    """
    if "|" in name and not corpus.has_vector(name):
        usable_variants = (
            variant for variant in name.split("|") if _build_direction(corpus, variant).vector.any()
        )
        name = "|".join(usable_variants) or name
    variants, [form] = corpus.variants(name), corpus.matching.normalize([name])
    forms = [form] if corpus.has_vector(name) else ["_".join(variant) for variant in variants]
    vector = unit_rows(corpus.word_vectors(forms).sum(axis=0, keepdims=True))[0]
    return Direction(name, vector, len(corpus.embedder.concordance.find(variants)))


def _describe_missing(corpus: EmbeddedCorpus, words: Sequence[str]) -> str:
    quoted = ", ".join(f"{word!r:.40}" for word in words[:_MAX_LISTED_WORDS])
    more = f" and {len(words) - _MAX_LISTED_WORDS:,} more" if len(words) > _MAX_LISTED_WORDS else ""
    return f"no vector for {quoted}{more} in {corpus.vectors_name}"
