"""`cb.TextVectorizer`: texts as the mean of their words' vectors, for scikit-learn."""

import os
from collections import Counter
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import chain, compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.api import Bridge
from countbridge._bridge.induce import Extension
from countbridge._bridge.phrases import find_entries
from countbridge._bridge.predict import predict
from countbridge._distill.api import StaticEncoder, load_encoder
from countbridge._distill.stored import ENCODER
from countbridge._distill.texts import as_strings
from countbridge._errors import CountbridgeError, require_extra
from countbridge._io.folders import is_stored
from countbridge._io.frames import is_pandas
from countbridge._io.progress import track
from countbridge._native.matrices import row_offsets
from countbridge._options import check_keywords
from countbridge._spaces.matching import Matching
from countbridge._spaces.space import Space, without_zero_rows
from countbridge._spaces.vector_files import Vectors, as_space, name_of
from countbridge._text.tokenizer import tokenize
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens

_TEXTS_AT_ONCE = 2048

# `from countbridge import *` must work without the extra.
_BASES: tuple[Any, ...] = ()
if find_spec("sklearn"):
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted

    _BASES = TransformerMixin, BaseEstimator


class TextVectorizer(*_BASES):  # type: ignore[misc]
    """A scikit-learn transformer from strings to the mean of their words' vectors.

    A text with no vector for any word gives zeros, but it is an error if all of several texts
    do. No text's vector depends on another text that is transformed with it.

    Args:
        vectors: A `Space`, gensim's `KeyedVectors` or a vector file, whose unknown words are passed
            over. Or a `Bridge`, which induces a vector for each unknown word. It does that from the
            word's uses in the texts given to `fit`, or else from those in the text at hand. Or a
            `StaticEncoder` or its folder, which gives the vectors of its own `encode`.
        pretrained: With a `Bridge`, the vectors that it was fitted to. A map keeps a rounded copy
            of up to 50,000, so they are needed only if there were more.
        tokenized: Split at white space and keep capitals, where `tokenize` would cut the text.
        social: Keep hashtags, mentions and emoji as words. A `Bridge` knows both of these itself.

    Example:
        >>> pets = cb.Space(["cat", "dog"], [[1, 0], [0, 1]])
        >>> cb.TextVectorizer(pets).fit_transform(["A cat, a DOG.", "A cat"]).tolist()
        [[0.5, 0.5], [1.0, 0.0]]
    """

    @check_keywords()
    def __init__(
        self,
        vectors: "Vectors | Bridge | StaticEncoder",
        *,
        pretrained: "Vectors | None" = None,
        tokenized: bool = False,
        social: bool = False,
    ) -> None:
        require_extra("sklearn", "sklearn", "TextVectorizer")
        self.vectors, self.pretrained = vectors, pretrained
        self.tokenized, self.social = tokenized, social

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    @check_keywords()
    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Read the vectors. With a `Bridge`, add those of the new words in these texts.

        Example:
            >>> cb.TextVectorizer(pets).fit(["A cat"]).space_
            <Space of 2 words in 2 dimensions>
        """
        strings = as_strings(X, "TextVectorizer")
        self.encoder_ = None
        if isinstance(self.vectors, Bridge):
            space, self.matching_ = self._known_space(self.vectors), self.vectors.fitted.matching
        elif self.pretrained is not None:
            raise CountbridgeError("pretrained= goes with a Bridge; give the vectors alone")
        elif isinstance(self.vectors, StaticEncoder):
            self.encoder_ = self.vectors
            return self
        elif isinstance(self.vectors, str | os.PathLike) and is_stored(self.vectors, ENCODER):
            self.encoder_ = load_encoder(self.vectors)
            return self
        else:
            space, self.matching_ = as_space(self.vectors), Matching(folded=not self.tokenized)
        self.space_ = without_zero_rows(space, name_of(self.vectors, "the vectors"))
        self.rows_ = self.matching_.rows(self.space_.words)
        if isinstance(self.vectors, Bridge):
            texts = list(map(self._words, strings))
            new = [word for word in dict.fromkeys(chain(*texts)) if word not in self.rows_]
            self.space_, self.rows_ = self._with_induced(texts, dict(zip(new, new, strict=True)))
        if strings and self.rows_.keys().isdisjoint(chain.from_iterable(map(self._words, strings))):
            raise self._no_vectors(strings)
        return self

    @check_keywords()
    def transform(self, X: Iterable[str]) -> Any:
        """A float32 row for each text. It is sparse if the vectors are.

        Example:
            >>> cb.TextVectorizer(pets).fit([]).transform(["A fish"]).tolist()
            [[0.0, 0.0]]
        """
        check_is_fitted(self)
        strings = as_strings(X, "TextVectorizer")
        if self.encoder_:
            return self.encoder_.encode(strings)
        starts = track(range(0, max(len(strings), 1), _TEXTS_AT_ONCE), "embedding", unit="batch")
        parts = [self._means(strings[start : start + _TEXTS_AT_ONCE]) for start in starts]
        if len(strings) > 1 and not any(abs(part).sum() for part in parts):
            raise self._no_vectors(strings)
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)

    @check_keywords()
    def fit_transform(self, X: Iterable[str], y: object = None) -> Any:
        """`fit` and then `transform`, also for texts that can be passed over only once.

        Example:
            >>> cb.TextVectorizer(pets).fit_transform(iter(["dog"])).tolist()
            [[0.0, 1.0]]
        """
        strings = as_strings(X, "TextVectorizer")
        return self.fit(strings).transform(X if is_pandas(X) else strings)

    @check_keywords()
    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The names of the columns.

        Example:
            >>> cb.TextVectorizer(pets).fit([]).get_feature_names_out().tolist()
            ['d1', 'd2']
        """
        check_is_fitted(self)
        width = (self.encoder_ or self.space_).vectors.shape[1]
        return np.array([f"d{at + 1}" for at in range(width)], object)

    def _known_space(self, bridge: Bridge) -> Space:
        fitted = bridge.fitted
        if self.pretrained is not None:
            name = name_of(self.pretrained, "pretrained")
            return Extension(as_space(self.pretrained), name, fitted).space
        if (kept := len(fitted.target_words)) < len(fitted.known):
            raise CountbridgeError(
                f"{bridge.name}: keeps only {kept:,} of the {len(fitted.known):,} vectors that it "
                "was fitted to; give them all, as in TextVectorizer(bridge, pretrained=vectors)"
            )
        return fitted.target_space()

    def _no_vectors(self, strings: list[str]) -> CountbridgeError:
        return CountbridgeError(
            f"no word of any text has a vector, as in {max(strings, key=bool)!r:.60}; check that "
            "the vectors are of the texts' language, and that `tokenized` fits them"
        )

    def _words(self, text: str) -> list[str]:
        cutting = self.vectors.fitted if isinstance(self.vectors, Bridge) else self
        if self.tokenized or cutting.tokenized:
            return self.matching_.forms(text.split())
        return tokenize(text, social=self.social or cutting.social)

    def _means(self, strings: list[str]) -> Any:
        texts, space, rows = list(map(self._words, strings)), self.space_, self.rows_
        if isinstance(self.vectors, Bridge):
            # A new word gets a name of its own in each text, so that no other text tells on it.
            texts = [
                [word if word in rows else f"{word}\n{at}" for word in words]
                for at, words in enumerate(texts)
            ]
            new = {name: name.partition("\n")[0] for name in chain(*texts) if "\n" in name}
            space, rows = self._with_induced(texts, new)
        known = [[rows[word] for word in words if word in rows] for words in texts]
        lengths = np.array(list(map(len, known)), np.int64)
        shares = np.repeat(1 / np.maximum(lengths, 1), lengths).astype(np.float32)
        parts = shares, np.fromiter(chain(*known), np.int64), row_offsets(lengths)
        return sparse.csr_array(parts, shape=(len(texts), len(space))) @ space.vectors

    def _with_induced(
        self, texts: list[list[str]], spellings: dict[str, str]
    ) -> tuple[Space, dict[str, int]]:
        """The space and its rows, with vectors for these tokens, each of which is so spelt."""
        if not spellings:
            return self.space_, self.rows_
        assert isinstance(self.vectors, Bridge)
        fitted, counts, names = self.vectors.fitted, Counter(chain(*texts)), list(spellings)
        numbers = {word: number for number, word in enumerate(counts)}
        lines = ([*map(numbers.__getitem__, words), LINE_END] for words in texts if words)
        ids, sizes = np.fromiter(chain.from_iterable(lines), np.int32), np.array([*counts.values()])
        tokens = Tokens(list(counts), sizes, ids, np.zeros(0, DOCUMENT), [])
        found = find_entries(fitted, tokens, counts, names, threads=1)
        predicted = predict(fitted, list(spellings.values()), found.rows, found.occurrences)
        has_evidence = predicted.evidence.kinds > 0
        names = list(compress(names, has_evidence))
        vectors = np.vstack([self.space_.vectors, predicted.vectors[has_evidence]])
        rows = {name: row for row, name in enumerate(names, len(self.space_))}
        return Space([*self.space_.words, *names], vectors), self.rows_ | rows
