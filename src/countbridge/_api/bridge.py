"""`cb.fit`, `cb.load`, and the map that they return."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, TypedDict, Unpack, get_args

import pandas as pd
from threadpoolctl import threadpool_limits

from countbridge._api.corpus import tokenize_corpus
from countbridge._api.spaces import as_space, name_of
from countbridge._errors import CountbridgeError
from countbridge._mapping.fitted import FittedMap, Recipe
from countbridge._space import Space
from countbridge._specs import TextFormat, TextSpec
from countbridge._storage.atomic import StrPath
from countbridge._storage.corpus import Corpus
from countbridge._storage.maps import read_map, write_map
from countbridge._tasks import explain
from countbridge._tasks.fit import fit_map
from countbridge._tasks.induce import Induced, induce, rows_in_text
from countbridge._tasks.matching import matched_forms
from countbridge._tasks.training_set import matched_tokens
from countbridge._threads import thread_count
from countbridge._vocab import Tokens

if TYPE_CHECKING:
    from countbridge._api.spaces import Vectors

_QUALITY = ("occurrences", "words", "cosine", "cosine_of_mean", "mrr", "median_rank")


class TextOptions(TypedDict, total=False):
    """How corpus files are read, as on the command line."""

    format: TextFormat
    encoding: str | None
    tokenized: bool
    join_lines: bool
    field: str | None
    column: int


class Bridge:
    """A map from a word's contexts and spelling to a vector. Get one from `fit` or `load`."""

    def __init__(self, fitted: FittedMap) -> None:
        self._fitted = fitted

    def __repr__(self) -> str:
        contexts, dimensions = self._fitted.weights.shape
        return (
            f"<Bridge from {contexts:,} contexts to {dimensions:,} dimensions, "
            f"on {self._fitted.summary.shared_words:,} shared words>"
        )

    @property
    def quality(self) -> pd.DataFrame:
        """Scores on held-out words, by number of occurrences. At 0, spelling alone is used."""
        rows = [[getattr(band, name) for name in _QUALITY] for band in self._fitted.bands]
        return pd.DataFrame(rows, columns=_QUALITY)

    def save(self, folder: StrPath) -> None:
        """Write a folder that needs neither the corpus nor the vectors."""
        write_map(folder, self._fitted)

    def induce(
        self,
        corpus: Corpus,
        words: Iterable[str] | None = None,
        *,
        min_count: int = 1,
        extend: Vectors | None = None,
        threads: int | None = None,
        **text: Unpack[TextOptions],
    ) -> Induced:
        """Vectors for `words`, or else for each word with `min_count` occurrences and no vector.

        The result is a `Space` whose `table` gives each word's occurrences, evidence and expected
        cosine. A word with no evidence is in the table only, and is warned of. With `extend`, the
        result holds those vectors, unchanged, and then the new ones.
        """
        _require_whole("min_count", min_count, 1)
        asked = None if words is None else _word_list(words)
        old = None if extend is None else as_space(extend)
        with map_tokens(self._fitted, corpus, TextSpec(**text), threads) as tokens:
            return induce(
                self._fitted,
                tokens,
                asked,
                min_count=min_count,
                extend=old,
                extend_name=name_of(extend, "the space to extend"),
                threads=threads,
            )

    def explain(
        self,
        *,
        dimension: int | None = None,
        word: str | None = None,
        context: str | None = None,
        top: int = 10,
        corpus: Corpus | None = None,
        **text: Unpack[TextOptions],
    ) -> pd.DataFrame:
        """Read one of three things through the map.

        - `dimension`, from 0: the `top` contexts that push it up, and those that push it down.
        - `word`: the parts of its predicted vector; the column `vector` sums to the prediction.
          Its contexts come from `corpus`, or else from the corpus that the map was fitted on.
        - `context`: the dimensions that it drives.
        """
        return explain_one(
            self._fitted, top, corpus, TextSpec(**text), dimension, word, context
        ).table


def fit(
    corpus: Corpus,
    vectors: Vectors,
    *,
    recipe: Recipe = "best",
    spelling: bool = True,
    seed: int = 0,
    threads: int | None = None,
    **text: Unpack[TextOptions],
) -> Bridge:
    """Learn a map from the contexts of a corpus to pretrained vectors.

    `corpus` is a path, a list of paths or an iterable of token lists. `vectors` is a `Space`,
    gensim's `KeyedVectors` or a path. The recipe "paper" is that of Bollegala et al., and never
    uses spelling. The result does not depend on `threads`.
    """
    if recipe not in get_args(Recipe):
        raise CountbridgeError(f"recipe must be 'best' or 'paper', not {recipe!r}")
    _require_whole("seed", seed, 0)
    space, name = as_space(vectors), name_of(vectors, "the space")
    return Bridge(
        fit_corpus(corpus, TextSpec(**text), space, name, recipe, spelling, seed, threads)
    )


def load(folder: StrPath) -> Bridge:
    """Open a map that `Bridge.save`, `countbridge fit` or the workflow wrote."""
    return Bridge(read_map(folder))


def fit_corpus(
    corpus: Corpus,
    text: TextSpec,
    space: Space,
    vectors_name: str,
    recipe: Recipe,
    spelling: bool,
    seed: int,
    threads: int | None,
) -> FittedMap:
    # One BLAS thread, so that the map is the same for any `threads`.
    with tokenize_corpus(corpus, text, threads) as tokens, threadpool_limits(1):
        return fit_map(
            tokens,
            space,
            vectors_name=vectors_name,
            recipe=recipe,
            spelling=spelling,
            tokenized=bool(text.tokenized),
            seed=seed,
            threads=threads,
        )


def map_tokens(
    fitted: FittedMap, corpus: Corpus, text: TextSpec, threads: int | None = None
) -> AbstractContextManager[Tokens]:
    """A map that was fitted on tokenised files takes other files as tokenised too."""
    text = replace(text, tokenized=text.tokenized or fitted.tokenized)
    return tokenize_corpus(corpus, text, threads)


def explain_one(
    fitted: FittedMap,
    top: int,
    corpus: Corpus | None,
    text: TextSpec,
    dimension: object = None,
    word: object = None,
    context: object = None,
) -> explain.Explanation:
    _require_whole("top", top, 1)
    if corpus is not None and word is None:
        raise CountbridgeError("a corpus serves only to explain a word; leave it out")
    match dimension, word, context:
        case (Integral() as number, None, None):
            return explain.explain_dimension(fitted, int(number), top)
        case (None, None, str(name)):
            return explain.explain_context(fitted, name, top)
        case (None, str(name), None):
            if corpus is None:
                return explain.explain_word(fitted, name, *explain.stored_row(fitted, name), top)
            [form] = matched_forms([name], fitted.folded)
            with map_tokens(fitted, corpus, text) as tokens:
                matched, counts = matched_tokens(tokens, fitted.folded)
                row = rows_in_text(fitted, matched, [form], thread_count(None))
            return explain.explain_word(fitted, name, row, counts[form], top)
    raise CountbridgeError("give exactly one of dimension (a whole number), word and context")


def _word_list(words: Iterable[str]) -> list[str]:
    listed = [None] if isinstance(words, str | os.PathLike) else list(words)
    if not all(isinstance(word, str) for word in listed):
        raise CountbridgeError("words must be a list of strings, such as ['one', 'two']")
    return list(dict.fromkeys(map(str, listed)))


def _require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise CountbridgeError(f"{name} must be a whole number of at least {least}, not {value!r}")
