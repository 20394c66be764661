"""Match the words of a corpus to pretrained vectors, and diagnose a small vocabulary overlap.

A corpus without capitals, such as the output of the default tokeniser, is matched with case
folding. The corpus word `paris` takes the vector of `paris` if there is one. Otherwise it takes the
vector of `Paris` or `PARIS`, whichever is listed first. A corpus with capitals is matched exactly.
The spelling under which a word is matched (here `paris`) is called its *form*.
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

MIN_SHARED_WORDS = 100
# This many forms from the first rows of the vectors are candidates for a map's context words,
# subword training words and stored target vectors, even if they do not occur in the corpus.
_MAX_LEADING_FORMS = 50_000

_MAX_DIAGNOSED_WORDS = 200_000
# Language prefixes (/c/en/), subword markers (▁, Ġ, </w>) and part-of-speech tags (_NOUN).
_TAG = re.compile(r"^(/c/)?/?[a-z]{2,3}/|^[▁Ġ]|[_|/#][A-Za-z$]+$|</w>$")

# Pairs of a normalisation and advice for the user. Each normalisation is applied to the result of
# the previous one.
_NORMALIZATIONS: tuple[tuple[Callable[[str], str], str], ...] = (
    (
        lambda word: unicodedata.normalize("NFKC", word).replace("’", "'"),
        "they differ in Unicode form, so convert both to NFC with straight apostrophes",
    ),
    (str.lower, "they differ in letter case, so convert both to the same case"),
    (
        lambda word: _TAG.sub("", word),
        "one of them has tags or prefixes on its words, so strip those",
    ),
)


@dataclass(frozen=True)
class Matching:
    """The rule for matching corpus words to vectors: case-folded or exact."""

    ignore_case: bool

    def normalize(self, words: Iterable[str]) -> list[str]:
        """Return the form under which each word is matched."""
        return list(map(normalize_word, words) if self.ignore_case else words)

    def rows(self, vector_words: Sequence[str]) -> dict[str, int]:
        """Map each form to a row of `vector_words`.

        If several words share a form, the word spelt exactly like the form is preferred, and
        otherwise the first word.
        """
        rows: dict[str, int] = {}
        for row, form in enumerate(self.normalize(vector_words)):
            if form not in rows or form == vector_words[row]:
                rows[form] = row
        return rows


def choose_matching(corpus_words: Iterable[str]) -> Matching:
    """Choose case-folded matching if the corpus has no capitals, and otherwise exact matching."""
    return Matching(all(word == word.lower() for word in corpus_words))


@dataclass(frozen=True, eq=False)
class Overlap:
    """The vocabulary that a corpus shares with a space. All words are given as matched forms."""

    counts: Counter[str]
    space: Space
    row_by_form: dict[str, int]  # each form's row in `space`
    shared: list[str]  # sorted by decreasing corpus frequency
    matching: Matching

    @property
    def forms_in_first_rows(self) -> list[str]:
        """The forms in the space's first rows, whether or not they occur in the corpus."""
        return list(islice(self.row_by_form, _MAX_LEADING_FORMS))

    def original_spelling(self, form: str) -> str:
        """Return the spelling that `form` has in the space."""
        return self.space.words[self.row_by_form[form]]

    def is_name(self, form: str) -> bool:
        """Return whether `form` is capitalised in the space, which suggests a proper name."""
        return self.original_spelling(form)[:1].isupper()

    def vectors(self, forms: list[str]) -> NDArray[np.float32]:
        """Return the vector of each form, or zeros if it has none."""
        rows = np.array([self.row_by_form.get(form, -1) for form in forms], np.int64)
        vectors: NDArray[np.float32] = self.space.vectors[rows]
        vectors[rows < 0] = 0
        return vectors


def match_corpus(
    tokens: Tokens, space: Space, vectors_name: str, min_shared: int = MIN_SHARED_WORDS
) -> tuple[Tokens, Overlap]:
    """Match a corpus to a space. Return the tokens as matched forms, and the overlap.

    Raises CountbridgeError if fewer than `min_shared` words are shared. Warns if the overlap is
    less than half of the smaller vocabulary and would at least double with normalised spelling.
    """
    norms = _checked_norms(space, vectors_name)
    matching = choose_matching(tokens.types)
    tokens, counts = to_matched_forms(tokens, matching)
    nonzero_rows = np.flatnonzero(norms).tolist()  # an all-zero row is a missing vector
    nonzero_words = [space.words[row] for row in nonzero_rows]
    row_by_form = {form: nonzero_rows[i] for form, i in matching.rows(nonzero_words).items()}
    corpus_forms = sorted(counts, key=lambda form: (-counts[form], form))
    shared = [form for form in corpus_forms if form in row_by_form]
    corpus_vocab = NamedWords("the corpus", corpus_forms)
    require_overlap(len(shared), min_shared, corpus_vocab, NamedWords(vectors_name, space.words))
    if 2 * len(shared) < min(len(counts), len(row_by_form)) and (
        cause := diagnose_spelling_mismatch(
            2 * len(shared), corpus_vocab, NamedWords(vectors_name, list(row_by_form))
        )
    ):
        warn(f"the corpus and {vectors_name} share only {len(shared):,} words; {cause}")
    return tokens, Overlap(counts, space, row_by_form, shared, matching)


def to_matched_forms(tokens: Tokens, matching: Matching) -> tuple[Tokens, Counter[str]]:
    """Replace each word type by its matched form. Return the new tokens and each form's count."""
    forms = matching.normalize(tokens.types)
    counts: Counter[str] = Counter()
    for form, count in zip(forms, tokens.counts.tolist(), strict=True):
        counts[form] += count
    return replace(tokens, types=forms), +counts


def _checked_norms(space: Space, name: str) -> NDArray[np.float64]:
    """Check that the vectors are usable as regression targets, and return their L2 norms."""
    if is_sparse(space.vectors):
        raise CountbridgeError(f"{name}: a map needs dense vectors as its target, not sparse ones")
    norms = finite_norms(space, name)
    if len(space) and not np.any(space.vectors != space.vectors[0]):
        raise CountbridgeError(f"{name}: all vectors are identical, so there is nothing to learn")
    return norms


@dataclass(frozen=True)
class NamedWords:
    """A vocabulary, with the name to use for it in messages."""

    name: str  # such as a file name, or "the corpus"
    words: Sequence[str]


def require_overlap(n_shared: int, min_shared: int, first: NamedWords, second: NamedWords) -> None:
    """Raise CountbridgeError, with a diagnosis, if two vocabularies share too few words."""
    if n_shared < min_shared:
        raise CountbridgeError(
            f"{first.name} ({len(first.words):,} words) and {second.name} "
            f"({len(second.words):,} words) share only {n_shared:,}, and at least {min_shared:,} "
            f"are needed; {_diagnose_overlap(n_shared, min_shared, first, second)}"
        )


def _diagnose_overlap(n_shared: int, min_shared: int, first: NamedWords, second: NamedWords) -> str:
    """Return the likely cause of a small overlap, as a clause for an error message."""
    smaller = min(first, second, key=lambda vocabulary: len(vocabulary.words))
    if len(smaller.words) < min_shared:
        return f"{smaller.name} has too few words"
    if cause := diagnose_spelling_mismatch(max(min_shared, 2 * n_shared), first, second):
        return cause
    scripts = _dominant_script(first.words), _dominant_script(second.words)
    samples = (
        f"{first.name} has {format_examples(first.words)}, "
        f"whereas {second.name} has {format_examples(second.words)}"
    )
    if scripts[0] != scripts[1]:
        return f"they are in different scripts, {scripts[0]} and {scripts[1]}: {samples}"
    return f"they may differ in language or tokenisation: {samples}"


def diagnose_spelling_mismatch(
    min_shared: int, first: NamedWords, second: NamedWords
) -> str | None:
    """Return advice on a normalisation that would raise the overlap to `min_shared` words.

    Returns None if differences in Unicode form, case and tags do not explain the small overlap.
    """
    originals = first.words[:_MAX_DIAGNOSED_WORDS], second.words[:_MAX_DIAGNOSED_WORDS]
    first_forms, second_forms = map(list, originals)
    for normalize, advice in _NORMALIZATIONS:
        shared_before = {normalize(form) for form in set(first_forms) & set(second_forms)}
        first_forms = list(map(normalize, first_forms))
        second_forms = list(map(normalize, second_forms))
        shared_after = set(first_forms) & set(second_forms)
        if len(shared_after) >= min_shared and (new_matches := shared_after - shared_before):
            form = next(form for form in first_forms if form in new_matches)
            first_word = originals[0][first_forms.index(form)]
            second_word = originals[1][second_forms.index(form)]
            example = f"{first_word!r} versus {second_word!r}"
            return f"{advice} ({example}): they would then share {len(shared_after):,}"
    return None


def _dominant_script(words: Sequence[str]) -> str:
    """Return the most frequent Unicode script of the first 1,000 words, by their first letter."""
    names = Counter(unicodedata.name(word[0], "?").split()[0] for word in words[:1000] if word)
    [(name, _)] = names.most_common(1) or [("?", 0)]
    return "digits" if name == "DIGIT" else name.capitalize()


def format_examples(words: Sequence[str]) -> str:
    """Format the first three words for a message."""
    return ", ".join(repr(word[:30]) for word in words[:3]) or "no words"
