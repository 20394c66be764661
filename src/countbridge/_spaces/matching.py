"""Which vector belongs to each word of a corpus, and why two lists of words share too little.

A corpus with no capitals, such as any that the default tokeniser has read, is *folded*: its word
takes the vector listed in just that form, or else the first that is the same in lower case. A
corpus with capitals is matched exactly.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._native.matrices import is_sparse
from countbridge._spaces.space import Space, finite_norms
from countbridge._text.characters import normalize_word
from countbridge._text.tokens import Tokens

MIN_SHARED = 100
_MAX_LISTED = 50_000  # vectors, from the top of their file, that are used although never seen

_WORDS_EXAMINED = 200_000
_TAG = re.compile(r"^(/c/)?/?[a-z]{2,3}/|^[▁Ġ]|[_|/#][A-Za-z$]+$|</w>$")

# Each mend is tried on top of those before it.
_MENDS: tuple[tuple[Callable[[str], str], str], ...] = (
    (
        lambda word: unicodedata.normalize("NFKC", word).replace("’", "'"),
        "they differ in Unicode form, so write both in NFC with straight apostrophes",
    ),
    (str.lower, "they differ in letter case, so give both the same case"),
    (lambda word: _TAG.sub("", word), "one has tags or prefixes on its words, so strip them"),
)


@dataclass(frozen=True)
class Matching:
    """How the words of a corpus and of vectors are brought into one form."""

    folded: bool

    def forms(self, words: Iterable[str]) -> list[str]:
        """The words in the form in which they are matched."""
        return list(map(normalize_word, words) if self.folded else words)

    def rows(self, vector_words: Sequence[str]) -> dict[str, int]:
        """The row of the vector that each matched form takes."""
        rows: dict[str, int] = {}
        for row, form in enumerate(self.forms(vector_words)):
            if form not in rows or form == vector_words[row]:
                rows[form] = row
        return rows


def matching_for(corpus_words: Iterable[str]) -> Matching:
    """Folded, if the corpus has no capitals."""
    return Matching(all(word == word.lower() for word in corpus_words))


@dataclass(frozen=True, eq=False)
class Overlap:
    """A corpus's words beside the vectors. Both are in the form in which they are matched."""

    counts: Counter[str]
    space: Space
    row_of: dict[str, int]  # each form's row in `space`
    shared: list[str]  # by falling count
    matching: Matching

    @property
    def listed(self) -> list[str]:
        """The forms at the top of the vectors' file, whether or not the corpus has them."""
        return list(islice(self.row_of, _MAX_LISTED))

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


def match_corpus(
    tokens: Tokens, space: Space, vectors_name: str, fewest: int = MIN_SHARED
) -> tuple[Tokens, Overlap]:
    """The tokens with their types in matched form, and what they share with the vectors."""
    norms = _norms(space, vectors_name)
    matching = matching_for(tokens.types)
    tokens, counts = matched_tokens(tokens, matching)
    filled = np.flatnonzero(norms).tolist()  # a row of zeros is no vector
    found = matching.rows([space.words[row] for row in filled])
    row_of = {form: filled[at] for form, at in found.items()}
    by_count = sorted(counts, key=lambda form: (-counts[form], form))
    shared = [form for form in by_count if form in row_of]
    sides = NamedWords("the corpus", by_count), NamedWords(vectors_name, space.words)
    require_overlap(len(shared), fewest, *sides)
    if 2 * len(shared) < min(len(counts), len(row_of)) and (
        cause := mendable_cause(2 * len(shared), sides[0], NamedWords(vectors_name, list(row_of)))
    ):
        warn(f"the corpus and {vectors_name} share only {len(shared):,} words; {cause}")
    return tokens, Overlap(counts, space, row_of, shared, matching)


def matched_tokens(tokens: Tokens, matching: Matching) -> tuple[Tokens, Counter[str]]:
    """The same text with its types in matched form, and the count of each form."""
    forms = matching.forms(tokens.types)
    counts: Counter[str] = Counter()
    for form, count in zip(forms, tokens.counts.tolist(), strict=True):
        counts[form] += count
    return replace(tokens, types=forms), +counts


def _norms(space: Space, name: str) -> NDArray[np.float64]:
    if is_sparse(space.vectors):
        raise CountbridgeError(f"{name}: a map needs dense vectors as its target, not sparse ones")
    norms = finite_norms(space, name)
    if len(space) and not np.any(space.vectors != space.vectors[0]):
        raise CountbridgeError(f"{name}: no two vectors differ, so there is nothing to learn")
    return norms


@dataclass(frozen=True)
class NamedWords:
    """A list of words, with what to call it in a message."""

    name: str  # as the user knows it: a file's name, or "the corpus"
    words: Sequence[str]


def require_overlap(shared: int, needed: int, first: NamedWords, second: NamedWords) -> None:
    """Refuse two lists that share fewer words than are needed."""
    if shared < needed:
        raise CountbridgeError(
            f"{first.name} ({len(first.words):,} words) and {second.name} "
            f"({len(second.words):,} words) share only {shared:,}, and at least {needed:,} are "
            f"needed; {likely_cause(shared, needed, first, second)}"
        )


def likely_cause(shared: int, needed: int, first: NamedWords, second: NamedWords) -> str:
    """Why the two share so little, as a clause with examples."""
    smaller = min(first, second, key=lambda side: len(side.words))
    if len(smaller.words) < needed:
        return f"{smaller.name} has too few words"
    if cause := mendable_cause(max(needed, 2 * shared), first, second):
        return cause
    scripts = _main_script(first.words), _main_script(second.words)
    both = f"one has {examples(first.words)} and the other {examples(second.words)}"
    if scripts[0] != scripts[1]:
        return f"they are in different scripts, {scripts[0]} and {scripts[1]}: {both}"
    return f"they may differ in language or tokenisation: {both}"


def mendable_cause(enough: int, first: NamedWords, second: NamedWords) -> str | None:
    """The difference of form without which the two would share `enough` words, if there is one."""
    words = first.words[:_WORDS_EXAMINED], second.words[:_WORDS_EXAMINED]
    left, right = map(list, words)
    for mend, advice in _MENDS:
        settled = {mend(form) for form in set(left) & set(right)}
        left, right = list(map(mend, left)), list(map(mend, right))
        common = set(left) & set(right)
        if len(common) >= enough and (gained := common - settled):
            form = next(form for form in left if form in gained)
            example = f"{words[0][left.index(form)]!r} against {words[1][right.index(form)]!r}"
            return f"{advice} ({example}): they would then share {len(common):,}"
    return None


def _main_script(words: Sequence[str]) -> str:
    names = Counter(unicodedata.name(word[0], "?").split()[0] for word in words[:1000] if word)
    [(name, _)] = names.most_common(1) or [("?", 0)]
    return "digits" if name == "DIGIT" else name.capitalize()


def examples(words: Sequence[str]) -> str:
    """The first few words, for a message."""
    return ", ".join(repr(word[:30]) for word in words[:3]) or "no words"
