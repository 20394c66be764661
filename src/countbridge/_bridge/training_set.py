"""Joins a corpus to pretrained vectors: which words are contexts, and which are learnt from."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.matching import Matching, matching_for
from countbridge._errors import CountbridgeError, warn
from countbridge._native.matrices import is_sparse
from countbridge._solvers.problem import Split
from countbridge._spaces.overlap import Side, mendable_cause, require_overlap
from countbridge._spaces.space import Space, finite_norms
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary

FEWEST_SHARED = 100
LEAST_STORED = 5  # occurrences; a rarer word may be a name or a number from one private sentence
_MOST_CONTEXTS = 100_000
_MOST_LISTED = 50_000  # vectors, from the top of their file, that are used although never seen
_RELIABLE_COUNT = 10
_ENOUGH_TRAINING, _MOST_TRAINING = 5000, 50_000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.3, 2400
_MOST_RARE = 1500  # of names, and of other words

_Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Join:
    """A corpus's words beside the vectors. Both are in the form in which they are matched."""

    counts: Counter[str]
    space: Space
    row_of: dict[str, int]  # each form's row in `space`
    shared: list[str]  # by falling count
    matching: Matching

    @property
    def listed(self) -> list[str]:
        """The forms at the top of the vectors' file, whether or not the corpus has them."""
        return list(islice(self.row_of, _MOST_LISTED))

    def spelt(self, form: str) -> str:
        """A form as the vectors list it."""
        return self.space.words[self.row_of[form]]

    def is_name(self, form: str) -> bool:
        """Whether the vectors list this form with a capital."""
        return self.spelt(form)[:1].isupper()

    def vectors(self, forms: list[str]) -> NDArray[np.float32]:
        """Zeros for a form that has no vector."""
        rows = np.array([self.row_of.get(form, -1) for form in forms], np.int64)
        vectors: NDArray[np.float32] = self.space.vectors[rows]
        vectors[rows < 0] = 0
        return vectors


def join(
    tokens: Tokens, space: Space, vectors_name: str, fewest: int = FEWEST_SHARED
) -> tuple[Tokens, Join]:
    """The tokens with their types in matched form, and what they share with the vectors."""
    norms = _norms(space, vectors_name)
    matching = matching_for(tokens.types)
    tokens, counts = matched_tokens(tokens, matching)
    filled = np.flatnonzero(norms).tolist()  # a row of zeros is no vector
    found = matching.rows([space.words[row] for row in filled])
    row_of = {form: filled[at] for form, at in found.items()}
    by_count = sorted(counts, key=lambda form: (-counts[form], form))
    shared = [form for form in by_count if form in row_of]
    sides = Side("the corpus", by_count), Side(vectors_name, space.words)
    require_overlap(len(shared), fewest, *sides)
    if 2 * len(shared) < min(len(counts), len(row_of)) and (
        cause := mendable_cause(2 * len(shared), sides[0], Side(vectors_name, list(row_of)))
    ):
        warn(f"the corpus and {vectors_name} share only {len(shared):,} words; {cause}")
    return tokens, Join(counts, space, row_of, shared, matching)


def matched_tokens(tokens: Tokens, matching: Matching) -> tuple[Tokens, Counter[str]]:
    """The same text with its types in matched form, and the count of each form."""
    forms = matching.forms(tokens.types)
    counts: Counter[str] = Counter()
    for form, count in zip(forms, tokens.counts.tolist(), strict=True):
        counts[form] += count
    return replace(tokens, types=forms), +counts


def context_vocabulary(joined: Join, with_unseen: bool) -> Vocabulary:
    """`with_unseen` adds words that only the vectors have, for the sake of fresh text."""
    counts = joined.counts
    learnt = set(joined.shared[:_MOST_TRAINING])
    forms = {form for form, count in counts.items() if count >= LEAST_STORED} | learnt
    if with_unseen:
        forms.update(joined.shared, joined.listed)
    kept = sorted(forms, key=lambda form: (form not in learnt, -counts[form], form))
    words = sorted(kept[:_MOST_CONTEXTS], key=lambda form: (-counts[form], form))
    return Vocabulary(words, np.array([counts[word] for word in words], np.int64))


def choose_training_words(
    joined: Join, vocab: Vocabulary, has_context: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[_Rows, Split]:
    """The vocabulary ids of the words to learn from, and a split of the positions among those."""
    ids = np.array([vocab.index[form] for form in joined.shared[:_MOST_TRAINING]])
    ids = ids[has_context[ids]]
    if len(ids) < FEWEST_SHARED:
        raise CountbridgeError(
            f"only {len(ids):,} words of the corpus have both a vector and another word on their "
            f"line, and at least {FEWEST_SHARED} are needed; give running text, not a word list"
        )
    ids = ids[: max(_ENOUGH_TRAINING, np.sum(vocab.counts[ids] >= _RELIABLE_COUNT))]
    half = min(int(_HELD_OUT_SHARE * len(ids)), _MOST_HELD_OUT) // 2
    validation, test, train = map(np.sort, np.split(rng.permutation(len(ids)), [half, 2 * half]))
    return ids, Split(train, validation, test)


def choose_rare_words(
    joined: Join, vocab: Vocabulary, unused: NDArray[np.bool_], rng: np.random.Generator
) -> _Rows:
    """Some of the `unused` ids that have a vector, to learn what to expect of words like new ones.

    New words are rare and are often names, so up to half are listed only with a capital.
    """
    ids = rng.permutation([at for at in np.flatnonzero(unused) if vocab.words[at] in joined.row_of])
    is_name = np.array([joined.is_name(vocab.words[at]) for at in ids], bool)
    chosen = np.append(ids[is_name][:_MOST_RARE], ids[~is_name][:_MOST_RARE])
    return np.sort(chosen).astype(np.int64)


def _norms(space: Space, name: str) -> NDArray[np.float64]:
    if is_sparse(space.vectors):
        raise CountbridgeError(f"{name}: a map needs dense vectors as its target, not sparse ones")
    norms = finite_norms(space, name)
    if len(space) and not np.any(space.vectors != space.vectors[0]):
        raise CountbridgeError(f"{name}: no two vectors differ, so there is nothing to learn")
    return norms
