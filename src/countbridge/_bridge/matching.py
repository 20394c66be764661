"""The case rule: which vector belongs to a word of the corpus.

A corpus with no capitals, such as any that the default tokeniser has read, is *folded*: its word
takes the vector listed in just that form, or else the first that is the same in lower case. A
corpus with capitals is matched exactly.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from countbridge._text.normalize import normalize_word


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
