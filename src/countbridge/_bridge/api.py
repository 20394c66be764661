"""The public API for maps: `fit`, `load` and `Bridge`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import pandas as pd

from countbridge._bridge import explain
from countbridge._bridge.calibration import describe_quality
from countbridge._bridge.fit import fit_map
from countbridge._bridge.induce import BaseVectors, Induced, check_min_expected_cosine, induce
from countbridge._bridge.model import FittedMap
from countbridge._bridge.phrases import build_entry_contexts
from countbridge._bridge.spec import MapSpec, Recipe
from countbridge._bridge.stored import read_map, write_map
from countbridge._distill.api import StaticEncoder, load_encoder
from countbridge._distill.stored import ENCODER
from countbridge._errors import CountbridgeError, require_int
from countbridge._io.folders import is_stored
from countbridge._io.notebooks import summary_html
from countbridge._io.paths import StrPath
from countbridge._native.threads import thread_count
from countbridge._options import check_keywords, option
from countbridge._spaces.matching import to_matched_forms
from countbridge._spaces.space import Components
from countbridge._spaces.vector_files import Vectors, as_space, display_name
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.word_lists import as_word_list

if TYPE_CHECKING:
    from countbridge._report.style import Figure

_QUALITY_COLUMNS = ("occurrences", "words", "cosine", "cosine_of_mean", "mrr", "median_rank")


class Bridge:
    """A fitted map from a word's contexts and character n-grams to a pretrained vector space.

    Create one with `fit` or `load`. Use it to induce vectors for out-of-vocabulary (OOV) words, and
    to explain vectors in terms of context words.

    Example:
        >>> from gensim.test.utils import datapath
        >>> bridge = cb.fit(datapath("lee_background.cor"), datapath("lee_fasttext.vec"))
        >>> bridge.induce([["police", "arrested", "the", "zarvin", "leader"]]).words
        ['zarvin']
    """

    def __init__(self, fitted: FittedMap, name: str = "the map") -> None:  # noqa: DOC101, DOC103
        self.fitted, self.name = fitted, name

    def __repr__(self) -> str:
        n_contexts, n_dims = len(self.fitted.feature_spec.vocab), self.fitted.weights.shape[1]
        return (
            f"<Bridge from {n_contexts:,} contexts to {n_dims:,} dimensions, "
            f"on {self.fitted.summary.shared_words:,} shared words>"
        )

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.quality, next(describe_quality(self.fitted)))

    def plot(self) -> Figure:
        """Plot the `cosine` and `mrr` columns of `quality` against the number of occurrences.

        Returns:
            A matplotlib figure.

        Example:
            >>> bridge.plot().savefig("quality.png")
        """
        from countbridge._bridge.figures import draw_quality  # matplotlib is slow to import

        return draw_quality(self.quality)

    @property
    def quality(self) -> pd.DataFrame:
        """Scores on held-out words, with one row per number of `occurrences` used for induction.

        The row for 0 occurrences uses character n-grams alone. `words` is the number of words
        scored. `cosine` is the mean cosine between a word's induced vector and its true
        (pretrained) vector. `cosine_of_mean` is the same score for a baseline that always predicts
        the mean vector. A word's rank is the position of its true vector among the nearest
        neighbours of its induced vector. `mrr` is the mean reciprocal rank (0 to 1), and
        `median_rank` is the median rank (1 is best).

        Example:
            >>> bridge.quality["occurrences"].tolist()[:4]
            [0, 1, 2, 4]
        """
        rows = [[getattr(scores, name) for name in _QUALITY_COLUMNS] for scores in self.fitted.bins]
        return pd.DataFrame(rows, columns=_QUALITY_COLUMNS)

    @check_keywords()
    def save(self, folder: StrPath) -> None:
        """Save the map to a folder. Loading it needs neither the corpus nor the vectors.

        Args:
            folder: The folder to write. A map that is already there is replaced.

        Raises:
            CountbridgeError: If the folder contains anything other than a map.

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
        """Induce vectors for words from their contexts in a corpus and their character n-grams.

        To get a vector, a word must occur in the corpus, and the map must know at least one of its
        contexts or n-grams. Other words are skipped with a warning.

        Args:
            corpus: A path to a file or folder, a glob, a list of those, an iterable of token lists,
                or a data frame or dataset with one text per row. It need not be the training
                corpus, and can be a single sentence.
            words: The words to induce. Defaults to every out-of-vocabulary word in the corpus. An
                entry can be a phrase ("new york"), or variants that share one vector
                ("colour|color").
            min_count: Skip words with fewer occurrences than this. Ignored if `words` is set.
            extend: The pretrained vectors that the map was fitted to, as a `Space`, gensim
                `KeyedVectors`, or the path to a vector file. The result then holds these vectors,
                unchanged, followed by the induced ones.
            spelling: Whether to use character n-grams. If False, only contexts are used.
            min_expected_cosine: Drop words whose expected cosine is below this value. The expected
                cosine is the map's estimate of how similar an induced vector is to the true one.
            threads: Number of threads. Defaults to all cores, and does not affect the result.
            **text: Options for reading the corpus: `format`, `encoding`, `tokenized`, `join_lines`,
                `field`, `column`, `social`, `strip_markup` and `skip_bad_bytes`.

        Returns:
            An `Induced` space of shape (words, dimensions). Each induced vector is scaled to the
            median norm of the pretrained vectors. The `table` attribute has diagnostics for every
            requested word, including those that got no vector. With `extend`, the `coverage`
            attribute gives the fractions of tokens and of distinct words that have a vector, before
            and after induction.

        Raises:
            CountbridgeError: If an argument is invalid, the corpus cannot be read, or `extend` is
                not the space that the map was fitted to.

        Example:
            >>> text = [["police", "arrested", "the", "zarvin", "leader"]]
            >>> induced = bridge.induce(text, ["zarvin"])
            >>> induced.words, induced.vectors.shape, induced.table["occurrences"].tolist()
            (['zarvin'], (1, 10), [1])
        """
        require_int("min_count", min_count, 1)
        requested = None if words is None else as_word_list(words)
        check_min_expected_cosine(min_expected_cosine)
        fitted = self.fitted if spelling else self.fitted.without_subwords()
        base = None
        if extend is not None:
            space, name = as_space(extend), display_name(extend, "the space to extend")
            is_callers_space = space is extend
            base = BaseVectors(space, name, fitted, can_resize=not is_callers_space)
        return induce(
            fitted,
            tokenize_corpus(corpus, fitted.text_spec(TextSpec(**text)), threads),
            requested,
            min_count=min_count,
            min_expected_cosine=min_expected_cosine,
            extend=base,
            threads=threads,
        )

    @check_keywords()
    def components(self, n: int | None = None, seed: int = 0, *, top: int = 10) -> Components:
        """Find the independent components of the pretrained vectors, and the top contexts of each.

        This runs independent component analysis (ICA) on the map's copy of the pretrained vectors,
        and needs the `sklearn` extra.

        Args:
            n: Number of components. Defaults to the number of dimensions. If `n` is smaller, the
                vectors are first reduced by PCA.
            seed: Random seed for the initialisation of FastICA.
            top: Number of words, and of contexts, to list for each component.

        Returns:
            A `Components` object, whose `contexts` table lists the contexts that increase each
            component most.

        Raises:
            CountbridgeError: If an argument is invalid, scikit-learn is not installed, or the map
                was saved by release 0.1.0, which stored no vectors.

        Example:
            >>> list(bridge.components().contexts)
            ['component', 'rank', 'context', 'influence']
        """
        if not self.fitted.target_words:
            raise CountbridgeError(
                f"{self.name}: maps from release 0.1.0 store no vectors; refit the map"
            )
        components = self.fitted.target_space().components(n, seed, top=top)
        components.contexts = explain.top_component_contexts(self.fitted, components, top)
        return components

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
        """Explain one dimension, word or context in terms of the map's weights.

        Pass exactly one of `dimension`, `word` and `context`.

        Args:
            dimension: A dimension, counted from 0. Lists the contexts that increase it most, then
                those that decrease it most. The dimensions of a trained embedding are rarely
                interpretable, so try `components` first.
            word: A word. Decomposes its predicted vector into additive parts.
            context: A context word. Lists the dimensions on which it has the largest weights.
            top: Number of contexts or dimensions to list.
            corpus: The corpus in which to find the contexts of `word`: a path to a file or folder,
                a glob, a list of those, an iterable of token lists, or a data frame or dataset with
                one text per row. By default, the word's contexts in the training corpus are used.
                A rare word needs `corpus`, because the map does not store its contexts.
            **text: Options for reading the corpus: `format`, `encoding`, `tokenized`, `join_lines`,
                `field`, `column`, `social`, `strip_markup` and `skip_bad_bytes`.

        Returns:
            A data frame. For a dimension, its columns are `direction`, `context`, `count`, `weight`
            and `influence` (the weight, scaled down for rare contexts). For a context, they are
            `dimension`, `weight` and `share` (the squared weight, divided by its sum over all
            dimensions). For a word, they are `part`, `context`, `value` (the weighted count),
            `contribution`, `share` and `vector`. The `vector` column sums to the word's predicted
            vector. A part's `contribution` is its projection onto that prediction, and its `share`
            is its fraction of all contributions. `attrs["listed_share"]` is the total share of the
            `top` contexts.

        Raises:
            CountbridgeError: If the arguments do not select exactly one thing to explain, the
                dimension is out of range, or the word or context is not found.

        Example:
            >>> parts = bridge.explain(word="police", top=3)
            >>> parts["part"].tolist()
            ['context', 'context', 'context', 'other_contexts', 'spelling', 'centre']
            >>> round(float(parts["share"].sum()), 3)
            1.0
        """
        return build_explanation(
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
    """Fit a linear map from the contexts of words in a corpus to their pretrained vectors.

    The map can then induce vectors for out-of-vocabulary words. Some words are held out to tune the
    map and measure its `quality`. The map is then refitted with those words included.

    Args:
        corpus: A path to a file or folder, a glob, a list of those, an iterable of token lists, or
            a data frame or dataset with one text per row.
        vectors: A `Space`, gensim `KeyedVectors`, or the path to a vector file. The vectors must be
            dense, and share at least 100 words with the corpus.
        recipe: The method. "best" extends à la carte embedding (Khodak et al. 2018). "paper"
            follows Bollegala et al. (2017), and never uses character n-grams.
        spelling: Whether to fit a character n-gram (subword) model as well.
        seed: Random seed for choosing the held-out words.
        threads: Number of threads. Defaults to all cores, and does not affect the result.
        **text: Options for reading the corpus: `format`, `encoding`, `tokenized`, `join_lines`,
            `field`, `column`, `social`, `strip_markup` and `skip_bad_bytes`.

    Returns:
        The fitted map, as a `Bridge`.

    Raises:
        CountbridgeError: If an argument is invalid, an input cannot be read, the vectors are sparse
            or not finite, or too few words have both a vector and a context.

    Example:
        >>> from gensim.test.utils import datapath
        >>> bridge = cb.fit(datapath("lee_background.cor"), datapath("lee_fasttext.vec"))
        >>> bridge  # doctest: +ELLIPSIS
        <Bridge from ... contexts to 10 dimensions, on ... shared words>

    References:
        - Bollegala et al. (2017). Learning linear transformations between counting-based and
          prediction-based word embeddings. PLOS ONE.
        - Khodak et al. (2018). A la carte embedding: cheap but effective induction of semantic
          feature vectors. ACL.
    """
    spec = MapSpec(TextSpec(**text), recipe, spelling, seed)
    space, name = as_space(vectors), display_name(vectors, "the space")
    return Bridge(fit_map(tokenize_corpus(corpus, spec.text, threads), space, spec, name, threads))


@check_keywords()
def load(folder: StrPath) -> Bridge | StaticEncoder:
    """Load a saved map or static encoder.

    Args:
        folder: A map written by `Bridge.save`, `countbridge fit` or the workflow, or an encoder
            written by `StaticEncoder.save` or `countbridge distill`.

    Returns:
        A `Bridge` or a `StaticEncoder`, depending on what the folder contains.

    Raises:
        CountbridgeError: If the folder is missing or damaged, contains neither a map nor an
            encoder, or was written in a newer format.

    Example:
        >>> from gensim.test.utils import datapath
        >>> corpus, vectors = datapath("lee_background.cor"), datapath("lee_fasttext.vec")
        >>> bridge = cb.fit(corpus, vectors, spelling=False)
        >>> bridge.save("map")
        >>> cb.load("map").quality.equals(bridge.quality)
        True
    """
    return load_encoder(folder) if is_stored(folder, ENCODER) else load_map(folder)


def load_map(folder: StrPath) -> Bridge:
    """Load a saved map. Raise if the folder contains anything else, even a static encoder."""
    return Bridge(read_map(folder), os.fspath(folder))


def build_explanation(
    fitted: FittedMap,
    top: int,
    corpus: Corpus | None,
    text: TextSpec,
    dimension: object = None,
    word: object = None,
    context: object = None,
) -> explain.Explanation:
    """Validate the arguments of `Bridge.explain`, and explain the dimension, word or context."""
    require_int("top", top, 1)
    if corpus is not None and word is None:
        raise CountbridgeError(
            f"{option('corpus')} can only be used with {option('word')}; remove {option('corpus')}"
        )
    match dimension, word, context:
        case (Integral() as index, None, None):
            return explain.explain_dimension(fitted, int(index), top)
        case (None, None, str(query)):
            return explain.explain_context(fitted, query, top)
        case (None, str(query), None):
            if corpus is None:
                word_contexts = explain.get_training_contexts(fitted, query)
                return explain.explain_word(fitted, query, word_contexts, top)
            tokens = tokenize_corpus(corpus, fitted.text_spec(text))
            tokens, counts = to_matched_forms(tokens, fitted.matching)
            forms = fitted.matching.normalize([query])
            word_contexts = build_entry_contexts(fitted, tokens, counts, forms, thread_count(None))
            return explain.explain_word(fitted, query, word_contexts, top)
    raise CountbridgeError(
        f"pass exactly one of {option('dimension')} (an integer), {option('word')} and "
        f"{option('context')}"
    )
