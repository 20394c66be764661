"""`TextVectorizer`, a scikit-learn transformer that averages word vectors."""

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
from countbridge._bridge.induce import BaseVectors
from countbridge._bridge.phrases import build_entry_contexts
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
from countbridge._spaces.space import Space, drop_zero_rows
from countbridge._spaces.vector_files import Vectors, as_space, display_name
from countbridge._text.tokenizer import tokenize
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens

_BATCH_SIZE = 2048

# `from countbridge import *` must work when scikit-learn is not installed.
_BASES: tuple[Any, ...] = ()
if find_spec("sklearn"):
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted

    _BASES = TransformerMixin, BaseEstimator


class TextVectorizer(*_BASES):  # type: ignore[misc]
    """A scikit-learn transformer that embeds each text as the mean of its word vectors.

    A text in which no word has a vector gives a zero row. Each text is transformed independently of
    the others in its batch.

    Args:
        vectors: The source of the word vectors. With a `Space`, gensim `KeyedVectors`, or the path
            to a vector file, out-of-vocabulary (OOV) words are skipped. With a `Bridge`, each OOV
            word gets a vector induced from its occurrences in the texts passed to `fit`. For an
            OOV word that was not in those texts, the vector is induced from the text being
            transformed. With a `StaticEncoder`, or the folder of a saved one, texts are embedded
            by `StaticEncoder.encode`.
        pretrained: The vectors that the `Bridge` was fitted to. A `Bridge` stores a quantised copy
            of up to 50,000 vectors, so `pretrained` is needed only for a larger vocabulary.
        tokenized: Whether the texts are already tokenised. If True, they are split at white space
            and their case is kept. Otherwise they are passed to `tokenize`.
        social: Whether to keep hashtags, mentions and emoji as tokens. A `Bridge` remembers the
            `tokenized` and `social` settings that it was fitted with.

    Attributes:
        space_: The word vectors after `fit`, including any induced ones. It is not set if `vectors`
            is a static encoder.

    Raises:
        CountbridgeError: If scikit-learn is not installed.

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
        """Load the vectors and, with a `Bridge`, induce vectors for the OOV words in the texts.

        Args:
            X: An iterable of strings, or a data frame with one column.
            y: Ignored. Present for compatibility with scikit-learn.

        Returns:
            The fitted vectorizer.

        Raises:
            CountbridgeError: If `X` is not a collection of strings, or no word in it has a vector.
                Also if `pretrained` is needed but missing, or does not match the `Bridge`.

        Example:
            >>> cb.TextVectorizer(pets).fit(["A cat"]).space_
            <Space of 2 words in 2 dimensions>
        """
        strings = as_strings(X, "TextVectorizer")
        self.encoder_ = None
        if isinstance(self.vectors, Bridge):
            space, self.matching_ = (
                self._pretrained_space(self.vectors),
                self.vectors.fitted.matching,
            )
        elif self.pretrained is not None:
            raise CountbridgeError("`pretrained` can only be used with a Bridge; remove it")
        elif isinstance(self.vectors, StaticEncoder):
            self.encoder_ = self.vectors
            return self
        elif isinstance(self.vectors, str | os.PathLike) and is_stored(self.vectors, ENCODER):
            self.encoder_ = load_encoder(self.vectors)
            return self
        else:
            space, self.matching_ = as_space(self.vectors), Matching(ignore_case=not self.tokenized)
        self.space_ = drop_zero_rows(space, display_name(self.vectors, "the vectors"))
        self.rows_ = self.matching_.rows(self.space_.words)
        if isinstance(self.vectors, Bridge):
            documents = list(map(self._tokenize, strings))
            oov_words = [
                word for word in dict.fromkeys(chain(*documents)) if word not in self.rows_
            ]
            self.space_, self.rows_ = self._extend_space(
                documents, dict(zip(oov_words, oov_words, strict=True))
            )
        if strings and self.rows_.keys().isdisjoint(
            chain.from_iterable(map(self._tokenize, strings))
        ):
            raise self._no_vectors_error(strings)
        return self

    @check_keywords()
    def transform(self, X: Iterable[str]) -> Any:
        """Embed each text as the mean of its word vectors.

        Args:
            X: An iterable of strings, or a data frame with one column.

        Returns:
            A float32 matrix of shape (texts, dimensions). It is sparse if the vectors are.

        Raises:
            CountbridgeError: If `X` is not a collection of strings. Also if no word in `X` has a
                vector, unless `X` holds just one text.

        Example:
            >>> cb.TextVectorizer(pets).fit([]).transform(["A fish"]).tolist()
            [[0.0, 0.0]]
        """
        check_is_fitted(self)
        strings = as_strings(X, "TextVectorizer")
        if self.encoder_:
            return self.encoder_.encode(strings)
        starts = track(range(0, max(len(strings), 1), _BATCH_SIZE), "embedding", unit="batch")
        batches = [self._mean_vectors(strings[start : start + _BATCH_SIZE]) for start in starts]
        if len(strings) > 1 and not any(abs(batch).sum() for batch in batches):
            raise self._no_vectors_error(strings)
        return (
            sparse.vstack(batches, format="csr")
            if sparse.issparse(batches[0])
            else np.vstack(batches)
        )

    @check_keywords()
    def fit_transform(self, X: Iterable[str], y: object = None) -> Any:
        """Fit to the texts and then embed them. This also works for a single-use iterator.

        Args:
            X: An iterable of strings, or a data frame with one column.
            y: Ignored. Present for compatibility with scikit-learn.

        Returns:
            A float32 matrix of shape (texts, dimensions). It is sparse if the vectors are.

        Raises:
            CountbridgeError: If `X` is not a collection of strings, or no word in it has a vector.
                Also if `pretrained` is needed but missing, or does not match the `Bridge`.

        Example:
            >>> cb.TextVectorizer(pets).fit_transform(iter(["dog"])).tolist()
            [[0.0, 1.0]]
        """
        strings = as_strings(X, "TextVectorizer")
        return self.fit(strings).transform(X if is_pandas(X) else strings)

    @check_keywords()
    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the output columns.

        Args:
            input_features: Ignored. Present for compatibility with scikit-learn.

        Returns:
            An array of the strings "d1", "d2", ..., one per dimension.

        Example:
            >>> cb.TextVectorizer(pets).fit([]).get_feature_names_out().tolist()
            ['d1', 'd2']
        """
        check_is_fitted(self)
        n_dims = (self.encoder_ or self.space_).vectors.shape[1]
        return np.array([f"d{i + 1}" for i in range(n_dims)], object)

    def _pretrained_space(self, bridge: Bridge) -> Space:
        fitted = bridge.fitted
        if self.pretrained is not None:
            name = display_name(self.pretrained, "pretrained")
            return BaseVectors(as_space(self.pretrained), name, fitted).space
        if (n_stored := len(fitted.target_words)) < len(fitted.known_forms):
            raise CountbridgeError(
                f"{bridge.name}: stores only {n_stored:,} of the {len(fitted.known_forms):,} "
                "vectors that it was fitted to; pass all of them with "
                "TextVectorizer(bridge, pretrained=vectors)"
            )
        return fitted.target_space()

    def _no_vectors_error(self, strings: list[str]) -> CountbridgeError:
        return CountbridgeError(
            f"no word in any text has a vector (one text is {max(strings, key=bool)!r:.60}); "
            "check the language of the vectors and the `tokenized` setting"
        )

    def _tokenize(self, text: str) -> list[str]:
        tokenized, social = self.tokenized, self.social
        if isinstance(self.vectors, Bridge):
            tokenized = tokenized or self.vectors.fitted.tokenized
            social = social or self.vectors.fitted.social_media_tokens
        if tokenized:
            return self.matching_.normalize(text.split())
        return tokenize(text, social=social)

    def _mean_vectors(self, strings: list[str]) -> Any:
        documents, space, row_of_word = list(map(self._tokenize, strings)), self.space_, self.rows_
        if isinstance(self.vectors, Bridge):
            # Tag each OOV word with the index of its text, so that its vector is induced from that
            # text only.
            documents = [
                [word if word in row_of_word else f"{word}\n{i}" for word in words]
                for i, words in enumerate(documents)
            ]
            spelling_by_token = {
                token: token.partition("\n")[0] for token in chain(*documents) if "\n" in token
            }
            space, row_of_word = self._extend_space(documents, spelling_by_token)
        row_ids = [
            [row_of_word[word] for word in words if word in row_of_word] for words in documents
        ]
        lengths = np.array(list(map(len, row_ids)), np.int64)
        weights = np.repeat(1 / np.maximum(lengths, 1), lengths).astype(np.float32)
        csr_parts = weights, np.fromiter(chain(*row_ids), np.int64), row_offsets(lengths)
        return sparse.csr_array(csr_parts, shape=(len(documents), len(space))) @ space.vectors

    def _extend_space(
        self, documents: list[list[str]], spelling_by_token: dict[str, str]
    ) -> tuple[Space, dict[str, int]]:
        """Return the space and its word-to-row index, extended with induced vectors.

        The keys of `spelling_by_token` are the OOV tokens, which may be tagged with a text's index.
        Each value is the token without its tag, and is the input to the subword model.
        """
        if not spelling_by_token:
            return self.space_, self.rows_
        assert isinstance(self.vectors, Bridge)
        fitted = self.vectors.fitted
        counts, oov_tokens = Counter(chain(*documents)), list(spelling_by_token)
        type_ids = {word: type_id for type_id, word in enumerate(counts)}
        lines = ([*map(type_ids.__getitem__, words), LINE_END] for words in documents if words)
        ids = np.fromiter(chain.from_iterable(lines), np.int32)
        type_counts = np.array([*counts.values()])
        tokens = Tokens(list(counts), type_counts, ids, np.zeros(0, DOCUMENT), [])
        contexts = build_entry_contexts(fitted, tokens, counts, oov_tokens, threads=1)
        spellings = list(spelling_by_token.values())
        prediction = predict(fitted, spellings, contexts.rows, contexts.occurrences)
        has_evidence = prediction.evidence.kinds > 0
        oov_tokens = list(compress(oov_tokens, has_evidence))
        vectors = np.vstack([self.space_.vectors, prediction.vectors[has_evidence]])
        new_rows = {token: row for row, token in enumerate(oov_tokens, len(self.space_))}
        return Space([*self.space_.words, *oov_tokens], vectors), self.rows_ | new_rows
