"""`cb.fit`, `cb.load`, and the map that they return."""

from __future__ import annotations

import os
from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import pandas as pd

from countbridge._bridge import explain
from countbridge._bridge.calibration import advice
from countbridge._bridge.fit import fit_map
from countbridge._bridge.induce import Extension, Induced, induce, require_cosine
from countbridge._bridge.model import FittedMap
from countbridge._bridge.phrases import find_entries
from countbridge._bridge.spec import MapSpec, Recipe
from countbridge._bridge.stored import read_map, write_map
from countbridge._distill.api import StaticEncoder, load_encoder
from countbridge._distill.stored import ENCODER
from countbridge._errors import CountbridgeError, require_int
from countbridge._io.folders import is_stored
from countbridge._io.notebooks import summary_html
from countbridge._io.paths import StrPath
from countbridge._native.threads import thread_count
from countbridge._options import check_keywords
from countbridge._spaces.matching import matched_tokens
from countbridge._spaces.space import Components
from countbridge._spaces.vector_files import Vectors, as_space, name_of
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.word_lists import word_list

if TYPE_CHECKING:
    from countbridge._report.style import Figure

_QUALITY = ("occurrences", "words", "cosine", "cosine_of_mean", "mrr", "median_rank")


class Bridge:
    """A map from a word's contexts and spelling to a vector. Get one from `fit` or `load`.

    The examples below use the `bridge` from the example of `fit`.
    """

    def __init__(self, fitted: FittedMap, name: str = "the map") -> None:
        self.fitted, self.name = fitted, name

    def __repr__(self) -> str:
        contexts, dimensions = len(self.fitted.features.vocab), self.fitted.weights.shape[1]
        return (
            f"<Bridge from {contexts:,} contexts to {dimensions:,} dimensions, "
            f"on {self.fitted.summary.shared_words:,} shared words>"
        )

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.quality, next(advice(self.fitted)))

    def plot(self) -> Figure:
        """A matplotlib figure of `quality`.

        Example:
            >>> bridge.plot().savefig("quality.png")
        """
        from countbridge._bridge.figures import draw_quality  # matplotlib is slow to import

        return draw_quality(self.quality)

    @property
    def quality(self) -> pd.DataFrame:
        """How well the map did on held-out words: a row for each number of `occurrences` shown.

        At 0 occurrences, spelling alone is used. `cosine` is the mean, over so many `words`,
        between the induced and the true vector; `cosine_of_mean` is what the mean vector would
        score. `mrr` (0 to 1) and `median_rank` (from 1) place the true vector among the induced
        one's neighbours.

        Example:
            >>> bridge.quality["occurrences"].tolist()[:4]
            [0, 1, 2, 4]
        """
        rows = [[getattr(bin_, name) for name in _QUALITY] for bin_ in self.fitted.bins]
        return pd.DataFrame(rows, columns=_QUALITY)

    @check_keywords()
    def save(self, folder: StrPath) -> None:
        """Write the map as a folder, which needs neither the corpus nor the vectors.

        It replaces an earlier map there, and refuses a folder that holds anything else.

        Example:
            >>> bridge.save("map")
        """
        write_map(folder, self.fitted)

    @check_keywords(TextSpec)
    def induce(
        self,
        corpus: Corpus,
        words: Iterable[str] | None = None,
        *,
        min_count: int = 1,
        extend: Vectors | None = None,
        spelling: bool = True,
        min_expected_cosine: float | None = None,
        threads: int | None = None,
        **text: Any,
    ) -> Induced:
        """Give vectors to words, from their occurrences in a text and from their spelling.

        Args:
            corpus: As for `fit`. It may be fresh text, and as short as a sentence.
            words: By default, every word of the corpus that has no vector yet. An entry may be a
                phrase, as "new york", or variants that share one vector, as "colour|color".
            min_count: Without `words`, leave out those that occur fewer times.
            extend: Vectors to put, unchanged, before the new ones.
            spelling: False uses contexts alone.
            min_expected_cosine: Give no vector to a word whose expected cosine is lower.
            threads: By default all cores. The result does not depend on it.
            text: As for `fit`.

        Returns:
            A `Space` of shape (words, dimensions), whose vectors have the old ones' median length.
            Its `table` gives each word's `occurrences`, `evidence`, `expected_cosine` with the true
            vector and `nearest` old words, and whether it is `kept`. A word with no evidence is in
            the table only, and is warned of. With `extend`, its `coverage` gives the shares of the
            text that have a vector, before and after.

        Example:
            >>> new = bridge.induce([["police", "arrested", "the", "zarvin", "leader"]], ["zarvin"])
            >>> new.words, new.vectors.shape, new.table["occurrences"].tolist()
            (['zarvin'], (1, 10), [1])
        """
        require_int("min_count", min_count, 1)
        asked = None if words is None else word_list(words)
        require_cosine("min_expected_cosine", min_expected_cosine)
        fitted = self.fitted if spelling else self.fitted.without_spelling()
        old = None
        if extend is not None:
            space, name = as_space(extend), name_of(extend, "the space to extend")
            old = Extension(space, name, fitted, is_spare=space is not extend)
        return induce(
            fitted,
            tokenize_corpus(corpus, fitted.text_spec(TextSpec(**text)), threads),
            asked,
            min_count=min_count,
            min_expected_cosine=min_expected_cosine,
            extend=old,
            threads=threads,
        )

    @check_keywords()
    def components(self, n: int | None = None, seed: int = 0, *, top: int = 10) -> Components:
        """Find the independent components of the map's vectors, and the contexts that drive each.

        The arguments are those of `Space.components`.

        Example:
            >>> list(bridge.components().contexts)
            ['component', 'rank', 'context', 'influence']
        """
        if not self.fitted.target_words:
            raise CountbridgeError(
                f"{self.name}: keeps no vectors, as it is from release 0.1.0; fit it again"
            )
        found = self.fitted.target_space().components(n, seed, top=top)
        found.contexts = explain.driving_contexts(self.fitted, found, top)
        return found

    @check_keywords(TextSpec)
    def explain(
        self,
        *,
        dimension: int | None = None,
        word: str | None = None,
        context: str | None = None,
        top: int = 10,
        corpus: Corpus | None = None,
        **text: Any,
    ) -> pd.DataFrame:
        """Read a dimension, a word or a context through the map. Give exactly one.

        Args:
            dimension: From 0. The table has the contexts that push it up, and then down. A
                trained space's dimensions seldom have a meaning, so try `components` first.
            word: The table has the parts of its predicted vector. The column `vector` sums to the
                prediction, and `share` to 1. The listed contexts' is `attrs["listed_share"]`.
            context: The table has the dimensions that this context word drives.
            top: The number of contexts or dimensions to list.
            corpus: Where to find the word's contexts; by default the corpus that was fitted on.
            text: As for `fit`.

        Example:
            >>> parts = bridge.explain(word="police", top=3)
            >>> parts["part"].tolist()
            ['context', 'context', 'context', 'other_contexts', 'spelling', 'centre']
            >>> round(float(parts["share"].sum()), 3)
            1.0
        """
        return explain_one(
            self.fitted, top, corpus, TextSpec(**text), dimension, word, context
        ).table


@check_keywords(TextSpec)
def fit(
    corpus: Corpus,
    vectors: Vectors,
    *,
    recipe: Recipe = "best",
    spelling: bool = True,
    seed: int = 0,
    threads: int | None = None,
    **text: Any,
) -> Bridge:
    """Learn a map from the contexts of a corpus to pretrained vectors.

    Args:
        corpus: A file, folder or glob, a list of those, an iterable of token lists, or a frame or
            dataset whose column `field` holds the texts.
        vectors: A dense `Space`, gensim's `KeyedVectors`, or a vector file. They must share at
            least 100 words with the corpus.
        recipe: "best", or "paper" for that of Bollegala et al., which never uses spelling.
        spelling: Whether to learn from character n-grams too.
        seed: Picks the held-out words.
        threads: By default all cores. The result does not depend on it.
        text: How files are read, such as `encoding="latin-1"` or `tokenized=True`. The keywords
            are the config's keys under `text`, which docs/reference/config.md lists.

    Example:
        >>> from gensim.test.utils import datapath
        >>> bridge = cb.fit(datapath("lee_background.cor"), datapath("lee_fasttext.vec"))
        >>> bridge  # doctest: +ELLIPSIS
        <Bridge from ... contexts to 10 dimensions, on ... shared words>
    """
    spec = MapSpec(TextSpec(**text), recipe, spelling, seed)
    space, name = as_space(vectors), name_of(vectors, "the space")
    return Bridge(fit_map(tokenize_corpus(corpus, spec.text, threads), space, spec, name, threads))


@check_keywords()
def load(folder: StrPath) -> Bridge | StaticEncoder:
    """Open a saved map or a saved static encoder.

    A map comes from `Bridge.save`, `countbridge fit` or the workflow. An encoder comes from
    `StaticEncoder.save` or `countbridge distill`.

    Example:
        >>> bridge.save("map")
        >>> cb.load("map").quality.equals(bridge.quality)
        True
    """
    return load_encoder(folder) if is_stored(folder, ENCODER) else load_map(folder)


def load_map(folder: StrPath) -> Bridge:
    """Open a saved map, and refuse any other folder."""
    return Bridge(read_map(folder), os.fspath(folder))


def explain_one(
    fitted: FittedMap,
    top: int,
    corpus: Corpus | None,
    text: TextSpec,
    dimension: object = None,
    word: object = None,
    context: object = None,
) -> explain.Explanation:
    """Check the arguments of `Bridge.explain`, and explain the one thing that they name."""
    require_int("top", top, 1)
    if corpus is not None and word is None:
        raise CountbridgeError("a corpus serves only to explain a word; leave it out")
    match dimension, word, context:
        case (Integral() as number, None, None):
            return explain.explain_dimension(fitted, int(number), top)
        case (None, None, str(name)):
            return explain.explain_context(fitted, name, top)
        case (None, str(name), None):
            if corpus is None:
                return explain.explain_word(fitted, name, explain.stored_row(fitted, name), top)
            tokens = tokenize_corpus(corpus, fitted.text_spec(text))
            matched, counts = matched_tokens(tokens, fitted.matching)
            forms = fitted.matching.forms([name])
            found = find_entries(fitted, matched, counts, forms, thread_count(None))
            return explain.explain_word(fitted, name, found, top)
    raise CountbridgeError("give exactly one of dimension (a whole number), word and context")
