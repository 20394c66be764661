"""Vectors for words from their occurrences in a text, alone or added to those that a user has."""

from collections import Counter
from collections.abc import Container, Sequence
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._bridge.model import KINDS, FittedMap
from countbridge._bridge.phrases import find_entries
from countbridge._bridge.predict import predict
from countbridge._errors import CountbridgeError, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import is_sparse, row_norms
from countbridge._native.threads import thread_count
from countbridge._spaces.matching import matched_tokens
from countbridge._spaces.space import Space, nearest_rows, word_rows
from countbridge._text.tokens import Tokens

if TYPE_CHECKING:
    from countbridge._report.style import Figure

_WORDS_CHECKED = 200
_TOLERANCE = 0.05  # of a vector's length; the map's own copies are rounded

_WORDS_AT_ONCE = 16_384
_NEAREST, _NEAREST_AMONG = 3, 100_000


class Extension:
    """The old vectors, checked against a map. `name` stands for them in messages.

    With `is_spare`, nothing else uses the space, so its matrix may grow in place of being copied.
    """

    def __init__(self, space: Space, name: str, fitted: FittedMap, is_spare: bool = False) -> None:
        dimensions = fitted.weights.shape[1]
        if is_sparse(space.vectors) or space.vectors.shape[1] != dimensions:
            raise CountbridgeError(
                f"{name}: has {space.vectors.shape[1]} dimensions, and the map gives {dimensions} "
                "dense ones; give the vectors that the map was fitted to"
            )
        self.space, self.name = space, name
        self._matching, self._is_spare = fitted.matching, is_spare
        self.filled = row_norms(space.vectors) != 0  # a row of zeros is no vector
        self._held = list(compress(space.words, self.filled))
        self.forms = fitted.matching.rows(self._held)
        self._require_same_space(fitted)

    def __contains__(self, word: object) -> bool:
        return word in self.space and bool(self.filled[word_rows(self.space)[str(word)]])

    def spelt(self, form: str) -> str:
        """The old word whose vector a form takes."""
        return self._held[self.forms[form]]

    def with_added(self, new: Space) -> tuple[list[str], NDArray[np.float32]]:
        """The old rows and then the new. An old row of zeros is filled where it stands."""
        old, size = self.space, len(self.space)
        is_new = np.array([word not in old for word in new.words], bool)
        if self._is_spare and old.vectors.flags.owndata and old.vectors.flags.c_contiguous:
            vectors = old.vectors
            vectors.resize((size + is_new.sum(), vectors.shape[1]), refcheck=False)
            vectors[size:] = new.vectors[is_new]
        else:
            vectors = np.concatenate([old.vectors, new.vectors[is_new]])
        position, empty = self._matching.rows(new.words), np.flatnonzero(~self.filled)
        forms = self._matching.forms(old.words[at] for at in empty)
        for row, form in zip(empty, forms, strict=True):
            if form in position:
                vectors[row] = new.vectors[word_rows(new).get(old.words[row], position[form])]
        return old.words + list(compress(new.words, is_new)), vectors

    def coverage(self, counts: Counter[str], added: Container[str]) -> pd.DataFrame:
        """The shares of a text's tokens, and of its distinct words, that are keys just as spelt."""
        before = np.array([word in self for word in counts], bool)
        after = before | [word in added for word in counts]
        weights = {"tokens": np.array(list(counts.values())), "words": np.ones(len(counts), int)}
        rows = {
            unit: (each.sum(), each[before].sum() / each.sum(), each[after].sum() / each.sum())
            for unit, each in weights.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["total", "before", "after"])

    def _require_same_space(self, fitted: FittedMap) -> None:
        """New vectors mean nothing among those of another space."""
        anchors = zip(fitted.anchors, fitted.anchor_vectors, strict=True)
        pairs = [(self.spelt(form), vector) for form, vector in anchors if form in self.forms]
        rows = [row for row, word in enumerate(fitted.target_words) if word in self]
        rows = rows[:: len(rows) // _WORDS_CHECKED + 1]
        words = [fitted.target_words[row] for row in rows]
        pairs += zip(words, fitted.target_vectors.take(rows), strict=True)
        remedy = "give the vectors that it was fitted to, or fit a map to these"
        if not pairs:
            raise CountbridgeError(f"{self.name}: has none of the map's known words; {remedy}")
        for word, vector in pairs:
            if np.linalg.norm(self.space[word] - vector) > _TOLERANCE * np.linalg.norm(vector):
                raise CountbridgeError(
                    f"{self.name}: its vector for {word!r:.40} is not the one that the map was "
                    f"fitted to; {remedy}"
                )


class Induced(Space):
    """Vectors, and a `table` with a row for every word that was asked for.

    Its columns are `word`, `occurrences`, `evidence`, `expected_cosine`, `nearest` and `kept`. Only
    a word that is kept has a vector. If vectors were extended, `coverage` has the shares of the
    text's `tokens` and `words` that had one `before` and have one `after`; otherwise it is None.
    """

    def __init__(
        self,
        words: Sequence[str],
        vectors: NDArray[np.float32],
        table: pd.DataFrame,
        coverage: pd.DataFrame | None = None,
        extension: Extension | None = None,
    ) -> None:
        super().__init__(words, vectors)
        self.table, self.coverage, self._extension = table, coverage, extension

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.table)

    def plot(self) -> "Figure":
        """A matplotlib figure of each word's expected cosine against its occurrences."""
        from countbridge._bridge.figures import draw_induced  # matplotlib is slow to import

        return draw_induced(self.table)


def induce(
    fitted: FittedMap,
    tokens: Tokens,
    words: Sequence[str] | None,
    *,
    min_count: int = 1,
    min_expected_cosine: float | None = None,
    extend: Extension | None = None,
    threads: int | None = None,
) -> Induced:
    """Without `words`: every word that occurs `min_count` times and has no vector yet."""
    as_spelt = +Counter(dict(zip(tokens.types, tokens.counts.tolist(), strict=True)))
    tokens, counts = matched_tokens(tokens, fitted.matching)
    if words is None:
        known = set(fitted.known) if extend is None else extend.forms
        new = (form for form, count in counts.items() if count >= min_count and form not in known)
        asked = sorted(new, key=lambda form: (-counts[form], form))
    else:
        asked = [word for word in words if extend is None or word not in extend]
        if extend is not None and (old := [word for word in words if word in extend]):
            warn(f"{extend.name}: kept the vectors that it has for {_some(old)}")
    vectors, table = _predict(fitted, tokens, counts, asked, thread_count(threads))
    found = (table["evidence"] != "none").to_numpy(bool)
    if not found.all():
        missing = _some(table["word"][~found].tolist())
        warn(f"no vector for {missing}: not in the text, or only beside words unknown to the map")
    table["nearest"] = _nearest_old(fitted, extend, vectors, found, threads)
    table["kept"] = kept = _reaches(table["expected_cosine"], found, min_expected_cosine)
    induced = Induced(table["word"][kept].tolist(), vectors[kept], table)
    if extend is None:
        return induced
    if words is None:
        induced = _with_other_cases(induced, extend, fitted, as_spelt, counts, min_count)
    coverage = extend.coverage(as_spelt, induced)
    return Induced(*extend.with_added(induced), induced.table, coverage, extend)


def changes_to_old(extended: Induced) -> tuple[Space, Space, Space]:
    """For extended vectors: the rows added, the old rows of zeros now filled, and the old space."""
    assert extended._extension
    old = extended._extension.space
    empty = np.flatnonzero(~extended._extension.filled)
    filled = empty[extended.vectors[empty].any(axis=1)]
    return (
        Space(extended.words[len(old) :], extended.vectors[len(old) :]),
        Space([extended.words[row] for row in filled], extended.vectors[filled]),
        old,
    )


def require_cosine(name: str, value: object) -> None:
    """Refuse what is neither None nor a number from -1 to 1."""
    if value is not None and not (isinstance(value, Real) and -1 <= float(value) <= 1):
        raise CountbridgeError(f"{name} must be a number from -1 to 1, not {value!r:.40}")


def _predict(
    fitted: FittedMap, tokens: Tokens, counts: Counter[str], words: Sequence[str], threads: int
) -> tuple[NDArray[np.float32], pd.DataFrame]:
    found = find_entries(fitted, tokens, counts, fitted.matching.forms(words), threads)
    vectors = np.zeros((len(words), fitted.weights.shape[1]), np.float32)
    evidence, expected = np.zeros(len(words), np.int64), np.zeros(len(words))
    for start in track(range(0, len(words), _WORDS_AT_ONCE), "inducing", unit="block"):
        block = slice(start, start + _WORDS_AT_ONCE)
        prediction = predict(
            fitted, found.spellings[block], found.rows[block], found.occurrences[block]
        )
        vectors[block], expected[block] = prediction.vectors, prediction.expected_cosine
        spelled = prediction.spelling_scale * row_norms(prediction.evidence.spelling)
        evidence[block] = (prediction.context_scale > 0) + 2 * (spelled > 0)
    # A listed word that never occurs is more often a slip than a request to guess from its letters.
    evidence[found.occurrences == 0] = 0
    table = {
        "word": pd.Series(words, dtype=object),
        "occurrences": found.occurrences,
        "evidence": np.array(KINDS)[evidence],
        "expected_cosine": np.where(evidence > 0, expected, np.nan),
    }
    return vectors, pd.DataFrame(table)


def _reaches(
    expected: pd.Series, found: NDArray[np.bool_], least: float | None
) -> NDArray[np.bool_]:
    if least is None:
        return found
    if unknown := (expected.isna() & found).sum():
        warn(
            f"{unknown:,} words are left out, since this map has no expected cosine for them; "
            "fit it again, or set no minimum"
        )
    return np.asarray(expected >= least)


def _nearest_old(
    fitted: FittedMap,
    extend: Extension | None,
    vectors: NDArray[np.float32],
    found: NDArray[np.bool_],
    threads: int | None,
) -> pd.Series:
    nearest = pd.Series([""] * len(found), dtype=object)
    if extend is not None:
        words, old = extend.space.words, extend.space.vectors[:_NEAREST_AMONG]
    else:
        words, old = fitted.target_words, fitted.target_vectors.take(slice(None))
    rows, _ = nearest_rows(vectors[found], old, _NEAREST, threads)
    nearest[found] = [", ".join(words[row] for row in each) for each in rows]
    return nearest


def _with_other_cases(
    new: Induced,
    old: Extension,
    fitted: FittedMap,
    as_spelt: Counter[str],
    counts: Counter[str],
    min_count: int,
) -> Induced:
    """A word of the text that has a vector only in another case, as `of` in `Of`, gets a copy."""
    lacking = [word for word, _ in as_spelt.most_common() if word not in old and word not in new]
    sources = {
        word: form if form in new else old.spelt(form)
        for word, form in zip(lacking, fitted.matching.forms(lacking), strict=True)
        if counts[form] >= min_count and (form in new or form in old.forms)
    }
    if not sources:
        return new
    copies = [(new if source in new else old.space)[source] for source in sources.values()]
    rows = [
        (word, as_spelt[word], "case", np.nan, source, True) for word, source in sources.items()
    ]
    added = pd.DataFrame(rows, columns=new.table.columns).astype(new.table.dtypes)
    table = pd.concat([new.table, added], ignore_index=True)
    return Induced([*new.words, *sources], np.vstack([new.vectors, *copies]), table)


def _some(words: Sequence[str]) -> str:
    shown = ", ".join(repr(word[:40]) for word in words[:5])
    return shown + (f" and {len(words) - 5:,} more" if len(words) > 5 else "")
