"""The case rule: which vector belongs to a word of the corpus.

A corpus with no capitals, such as any that the default tokeniser has read, is *folded*: its word
takes the vector listed in just that form, or else the first that is the same in lower case. A
corpus with capitals is matched exactly.
"""

from collections.abc import Iterable, Sequence

from countbridge._text.normalize import normalize_word


def is_folded(corpus_words: Iterable[str]) -> bool:
    """Whether a corpus has no capitals."""
    return all(word == word.lower() for word in corpus_words)


def matched_forms(words: Iterable[str], folded: bool) -> list[str]:
    """The words in the form in which they are matched."""
    return list(map(normalize_word, words) if folded else words)


def rows_by_form(vector_words: Sequence[str], folded: bool) -> dict[str, int]:
    """The row of the vector that each matched form takes."""
    rows: dict[str, int] = {}
    for row, form in enumerate(matched_forms(vector_words, folded)):
        if form not in rows or form == vector_words[row]:
            rows[form] = row
    return rows
