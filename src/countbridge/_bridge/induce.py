"""Induce vectors for words from their occurrences in a text, and add them to existing vectors.

Words are matched to vectors by their *form*, which is usually the word in lower case.
"""

from collections import Counter
from collections.abc import Container, Sequence
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._bridge.model import EVIDENCE_KINDS, FittedMap
from countbridge._bridge.phrases import build_entry_contexts
from countbridge._bridge.predict import predict
from countbridge._errors import CountbridgeError, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import is_sparse, row_norms
from countbridge._native.threads import thread_count
from countbridge._options import option
from countbridge._spaces.matching import to_matched_forms
from countbridge._spaces.nearest import nearest_rows
from countbridge._spaces.space import Space, word_rows
from countbridge._text.tokens import Tokens

if TYPE_CHECKING:
    from countbridge._report.style import Figure

# A map stores copies of some of the vectors that it was fitted to. Before words are added to a
# space, a sample of its vectors must match these copies. Most copies are quantised, so a small
# error is allowed.
_COMPARISON_SAMPLE_SIZE = 200
_MAX_RELATIVE_L2_ERROR = 0.05

_BATCH_SIZE = 16_384
_N_NEIGHBOURS, _MAX_NEIGHBOUR_CANDIDATES = 3, 100_000


class BaseVectors:
    """The pretrained vectors to add words to. The constructor checks that they match the map.

    `name` identifies the vectors in messages. With `can_resize`, the space's matrix is resized in
    place instead of being copied, so set it only if nothing else refers to the space.
    """

    def __init__(
        self, space: Space, name: str, fitted: FittedMap, can_resize: bool = False
    ) -> None:
        n_dims = fitted.weights.shape[1]
        if is_sparse(space.vectors) or space.vectors.shape[1] != n_dims:
            raise CountbridgeError(
                f"{name}: has {space.vectors.shape[1]} dimensions, but the map needs dense vectors "
                f"with {n_dims} dimensions; use the vectors that the map was fitted to"
            )
        self.space, self.name = space, name
        self._matching, self._can_resize = fitted.matching, can_resize
        self.has_vector = row_norms(space.vectors) != 0  # a zero row counts as a missing vector
        self._words_with_vectors = list(compress(space.words, self.has_vector))
        self.form_index = fitted.matching.rows(self._words_with_vectors)
        self._require_same_space(fitted)

    def __contains__(self, word: object) -> bool:
        return word in self.space and bool(self.has_vector[word_rows(self.space)[str(word)]])

    def word_for_form(self, form: str) -> str:
        """Return the word of the pretrained vocabulary that a form is matched to."""
        return self._words_with_vectors[self.form_index[form]]

    def append(self, induced: Space) -> tuple[list[str], NDArray[np.float32]]:
        """Return the pretrained words and vectors, with those of `induced` appended.

        A word that is already in the pretrained vocabulary is not repeated. If its vector is all
        zeros, that vector is replaced by the matching one from `induced`.
        """
        pretrained, n_pretrained = self.space, len(self.space)
        is_new = np.array([word not in pretrained for word in induced.words], bool)
        if (
            self._can_resize
            and pretrained.vectors.flags.owndata
            and pretrained.vectors.flags.c_contiguous
        ):
            vectors = pretrained.vectors
            vectors.resize((n_pretrained + is_new.sum(), vectors.shape[1]), refcheck=False)
            vectors[n_pretrained:] = induced.vectors[is_new]
        else:
            vectors = np.concatenate([pretrained.vectors, induced.vectors[is_new]])
        row_of_form = self._matching.rows(induced.words)
        zero_rows = np.flatnonzero(~self.has_vector)
        forms = self._matching.normalize(pretrained.words[row] for row in zero_rows)
        for row, form in zip(zero_rows, forms, strict=True):
            if form in row_of_form:
                induced_row = word_rows(induced).get(pretrained.words[row], row_of_form[form])
                vectors[row] = induced.vectors[induced_row]
        return pretrained.words + list(compress(induced.words, is_new)), vectors

    def coverage(self, counts: Counter[str], added: Container[str]) -> pd.DataFrame:
        """Return the fractions of tokens and of types that have a vector, without and with `added`.

        Words are looked up exactly as they are spelt in the text.
        """
        before = np.array([word in self for word in counts], bool)
        after = before | [word in added for word in counts]
        weights = {"tokens": np.array(list(counts.values())), "words": np.ones(len(counts), int)}
        rows = {
            unit: (
                weight.sum(),
                weight[before].sum() / weight.sum(),
                weight[after].sum() / weight.sum(),
            )
            for unit, weight in weights.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["total", "before", "after"])

    def _require_same_space(self, fitted: FittedMap) -> None:
        """Raise if a sample of the vectors differs from the copies that the map stores.

        Induced vectors are only meaningful in the space that the map was fitted to.
        """
        anchors = zip(fitted.anchors, fitted.anchor_vectors, strict=True)
        pairs = [
            (self.word_for_form(form), vector)
            for form, vector in anchors
            if form in self.form_index
        ]
        rows = [row for row, word in enumerate(fitted.target_words) if word in self]
        rows = rows[:: len(rows) // _COMPARISON_SAMPLE_SIZE + 1]
        words = [fitted.target_words[row] for row in rows]
        pairs += zip(words, fitted.target_vectors.take(rows), strict=True)
        fix = "use the vectors that the map was fitted to, or fit a new map to these"
        if not pairs:
            raise CountbridgeError(f"{self.name}: has no words in common with the map; {fix}")
        for word, vector in pairs:
            error = np.linalg.norm(self.space[word] - vector)
            if error > _MAX_RELATIVE_L2_ERROR * np.linalg.norm(vector):
                raise CountbridgeError(
                    f"{self.name}: its vector for {word!r:.40} differs from the map's copy; {fix}"
                )


class Induced(Space):
    """A `Space` of induced vectors, with diagnostics for each word. `Bridge.induce` returns one.

    Attributes:
        table: A data frame with one row per requested word. `word` and `occurrences` give the word
            and its count in the text. `evidence` is "context", "spelling", "context+spelling",
            "none", or "case" for a vector that was copied from a different capitalisation of the
            word. `expected_cosine` estimates the cosine with the true vector, and `nearest` lists
            the nearest known words. `kept` says whether the word was given a vector.
        coverage: None unless `extend` was passed to `Bridge.induce`. It is then a data frame with
            the rows `tokens` and `words` (distinct words). It gives their `total` in the text, and
            the fraction that has a vector `before` and `after` the extension.

    Example:
        >>> from gensim.test.utils import datapath
        >>> corpus, vectors = datapath("lee_background.cor"), datapath("lee_fasttext.vec")
        >>> bridge = cb.fit(corpus, vectors, spelling=False)
        >>> induced = bridge.induce([["police", "arrested", "the", "zarvin", "leader"]], ["zarvin"])
        >>> induced["zarvin"].shape, induced.table["evidence"].tolist()
        ((10,), ['context'])
    """

    def __init__(  # noqa: DOC101, DOC103
        self,
        words: Sequence[str],
        vectors: NDArray[np.float32],
        table: pd.DataFrame,
        coverage: pd.DataFrame | None = None,
        base: BaseVectors | None = None,
    ) -> None:
        super().__init__(words, vectors)
        self.table, self.coverage, self._base = table, coverage, base

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.table)

    def plot(self) -> "Figure":
        """Plot each word's expected cosine against its number of occurrences.

        Returns:
            A matplotlib figure.

        Example:
            >>> induced.plot().savefig("induced.png")
        """
        from countbridge._bridge.figures import draw_induced  # matplotlib is slow to import

        return draw_induced(self.table)


def induce(
    fitted: FittedMap,
    tokens: Tokens,
    words: Sequence[str] | None,
    *,
    min_count: int = 1,
    min_expected_cosine: float | None = None,
    extend: BaseVectors | None = None,
    threads: int | None = None,
) -> Induced:
    """Induce vectors for `words`, or for all OOV words with at least `min_count` occurrences."""
    surface_counts = +Counter(dict(zip(tokens.types, tokens.counts.tolist(), strict=True)))
    tokens, form_counts = to_matched_forms(tokens, fitted.matching)
    if words is None:
        known_forms = set(fitted.known_forms) if extend is None else extend.form_index
        oov_forms = (
            form
            for form, count in form_counts.items()
            if count >= min_count and form not in known_forms
        )
        words_to_induce = sorted(oov_forms, key=lambda form: (-form_counts[form], form))
    else:
        words_to_induce = [word for word in words if extend is None or word not in extend]
        if extend is not None and (known_words := [word for word in words if word in extend]):
            warn(f"{extend.name}: kept the existing vectors for {_format_words(known_words)}")
    vectors, table = _predict_words(
        fitted, tokens, form_counts, words_to_induce, thread_count(threads)
    )
    has_evidence = (table["evidence"] != "none").to_numpy(bool)
    if not has_evidence.all():
        failed_words = table["word"][~has_evidence].tolist()
        warn(
            f"no vector for {_format_words(failed_words)}, because each is absent from the text "
            "or has only context words that the map does not know"
        )
    table["nearest"] = _nearest_known_words(fitted, extend, vectors, has_evidence, threads)
    table["kept"] = kept = _filter_by_cosine(
        table["expected_cosine"], has_evidence, min_expected_cosine
    )
    induced = Induced(table["word"][kept].tolist(), vectors[kept], table)
    if extend is None:
        return induced
    if words is None:
        induced = _add_case_variants(
            induced, extend, fitted, surface_counts, form_counts, min_count
        )
    coverage = extend.coverage(surface_counts, induced)
    return Induced(*extend.append(induced), induced.table, coverage, extend)


def split_extended_space(extended: Induced) -> tuple[Space, Space, Space]:
    """Return the added words, the words whose zero vectors were filled, and the original space."""
    assert extended._base
    base = extended._base.space
    zero_rows = np.flatnonzero(~extended._base.has_vector)
    filled_rows = zero_rows[extended.vectors[zero_rows].any(axis=1)]
    return (
        Space(extended.words[len(base) :], extended.vectors[len(base) :]),
        Space([extended.words[row] for row in filled_rows], extended.vectors[filled_rows]),
        base,
    )


def check_min_expected_cosine(value: object) -> None:
    """Raise unless the value is None or a number from -1 to 1."""
    if value is not None and not (isinstance(value, Real) and -1 <= float(value) <= 1):
        raise CountbridgeError(
            f"{option('min_expected_cosine')} must be a number from -1 to 1, not {value!r:.40}"
        )


def _predict_words(
    fitted: FittedMap, tokens: Tokens, form_counts: Counter[str], words: Sequence[str], threads: int
) -> tuple[NDArray[np.float32], pd.DataFrame]:
    """Predict the words' vectors in batches, and return them with the table of diagnostics.

    Each of `words` is an *entry* of a word list: a word, a phrase or a set of variants.
    """
    contexts = build_entry_contexts(
        fitted, tokens, form_counts, fitted.matching.normalize(words), threads
    )
    vectors = np.zeros((len(words), fitted.weights.shape[1]), np.float32)
    evidence_codes = np.zeros(len(words), np.int64)  # indices into EVIDENCE_KINDS
    expected_cosine = np.zeros(len(words))
    for start in track(range(0, len(words), _BATCH_SIZE), "inducing", unit="block"):
        batch = slice(start, start + _BATCH_SIZE)
        prediction = predict(
            fitted, contexts.subword_forms[batch], contexts.rows[batch], contexts.occurrences[batch]
        )
        vectors[batch], expected_cosine[batch] = prediction.vectors, prediction.expected_cosine
        subword_norms = prediction.subword_scale * row_norms(prediction.evidence.subword)
        evidence_codes[batch] = (prediction.context_scale > 0) + 2 * (subword_norms > 0)
    # Give no vector to a requested word that never occurs in the text. It is more likely a typo
    # than a request for a vector from subwords alone.
    evidence_codes[contexts.occurrences == 0] = 0
    table = {
        "word": pd.Series(words, dtype=object),
        "occurrences": contexts.occurrences,
        "evidence": np.array(EVIDENCE_KINDS)[evidence_codes],
        "expected_cosine": np.where(evidence_codes > 0, expected_cosine, np.nan),
    }
    return vectors, pd.DataFrame(table)


def _filter_by_cosine(
    expected_cosine: pd.Series, has_evidence: NDArray[np.bool_], threshold: float | None
) -> NDArray[np.bool_]:
    """Return a mask of the words to keep.

    A word needs evidence and, if `threshold` is set, an expected cosine of at least that value.
    """
    if threshold is None:
        return has_evidence
    if n_dropped := (expected_cosine.isna() & has_evidence).sum():
        warn(
            f"dropped {n_dropped:,} words because the map has no expected cosine for them; "
            f"refit the map, or remove {option('min_expected_cosine')}"
        )
    return np.asarray(expected_cosine >= threshold)


def _nearest_known_words(
    fitted: FittedMap,
    base: BaseVectors | None,
    vectors: NDArray[np.float32],
    has_evidence: NDArray[np.bool_],
    threads: int | None,
) -> pd.Series:
    """Return each word's nearest known words, as a comma-separated string."""
    nearest = pd.Series([""] * len(has_evidence), dtype=object)
    if base is not None:
        words, candidates = base.space.words, base.space.vectors[:_MAX_NEIGHBOUR_CANDIDATES]
    else:
        words, candidates = fitted.target_words, fitted.target_vectors.take(slice(None))
    rows, _ = nearest_rows(vectors[has_evidence], candidates, _N_NEIGHBOURS, threads)
    nearest[has_evidence] = [", ".join(words[row] for row in neighbours) for neighbours in rows]
    return nearest


def _add_case_variants(
    induced: Induced,
    base: BaseVectors,
    fitted: FittedMap,
    surface_counts: Counter[str],
    form_counts: Counter[str],
    min_count: int,
) -> Induced:
    """If a word of the text has no vector, copy one from a different capitalisation of it.

    For example, `of` gets a copy of the vector of `Of`.
    """
    oov_words = [
        word for word, _ in surface_counts.most_common() if word not in base and word not in induced
    ]
    sources = {
        word: form if form in induced else base.word_for_form(form)
        for word, form in zip(oov_words, fitted.matching.normalize(oov_words), strict=True)
        if form_counts[form] >= min_count and (form in induced or form in base.form_index)
    }
    if not sources:
        return induced
    copies = [(induced if source in induced else base.space)[source] for source in sources.values()]
    rows = [
        (word, surface_counts[word], "case", np.nan, source, True)
        for word, source in sources.items()
    ]
    added_rows = pd.DataFrame(rows, columns=induced.table.columns).astype(induced.table.dtypes)
    table = pd.concat([induced.table, added_rows], ignore_index=True)
    return Induced([*induced.words, *sources], np.vstack([induced.vectors, *copies]), table)


def _format_words(words: Sequence[str]) -> str:
    listing = ", ".join(repr(word[:40]) for word in words[:5])
    return listing + (f" and {len(words) - 5:,} more" if len(words) > 5 else "")
