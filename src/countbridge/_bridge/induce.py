"""Vectors for words from their occurrences in a text."""

from collections import Counter
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._bridge.entries import find_entries
from countbridge._bridge.evidence import KINDS
from countbridge._bridge.extension import Extension
from countbridge._bridge.fitted import FittedMap
from countbridge._bridge.prediction import predict
from countbridge._bridge.training_set import matched_tokens
from countbridge._errors import CountbridgeError, warn
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms
from countbridge._native.threads import thread_count
from countbridge._spaces.neighbours import nearest_rows
from countbridge._spaces.space import Space
from countbridge._text.tokens import Tokens

_WORDS_AT_ONCE = 16_384
_NEAREST, _NEAREST_AMONG = 3, 100_000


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
    ) -> None:
        super().__init__(words, vectors)
        self.table, self.coverage = table, coverage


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
    return Induced(*extend.with_added(induced), induced.table, coverage)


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
    elif fitted.old_vectors:
        words, old = fitted.old_words, fitted.old_vectors.take(slice(None))
    else:
        return nearest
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
