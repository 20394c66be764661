"""Reading and validation of named word sets, such as `{"feeling": ["love", "fear"]}`.

A contrast measures each set as a whole, by averaging over its words (Garg et al. 2018).
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.labels import normalise_label
from countbridge._errors import CountbridgeError, warn
from countbridge._io.paths import StrPath
from countbridge._spaces.matching import format_examples
from countbridge._text.word_lists import as_word_list
from countbridge._text.word_pairs import PairLayout, read_pairs

_MAX_SETS = 20
_FORMAT_ADVICE = "put a word and its set on each line, under the header `word,set`"
_LAYOUT = PairLayout(
    ("word", "words", "term", "token", "lemma"),
    ("set", "sets", "group", "category", "list"),
    _FORMAT_ADVICE,
)

WordSets = Mapping[str, list[str]]


def as_word_sets(source: Any) -> WordSets:
    """Read word sets from a file, or validate a mapping from set names to words."""
    if isinstance(source, str | os.PathLike):
        source = _read_word_sets(source)
    if not isinstance(source, Mapping) or not source:
        raise CountbridgeError(
            "word sets must be a file, or a dict like {'feeling': ['love', 'fear']}"
        )
    if len(source) > _MAX_SETS:
        raise CountbridgeError(f"there are {len(source):,} word sets, but the limit is {_MAX_SETS}")
    return {str(name): as_word_list(words) for name, words in source.items()}


def drop_absent_words(corpus: EmbeddedCorpus, sets: WordSets) -> WordSets:
    """Drop words that are not in the corpus, with a warning. Raise if a set becomes empty."""
    filtered_sets = {
        name: [word for word in words if len(corpus.find_occurrences(word))]
        for name, words in sets.items()
    }
    for name, words in sets.items():
        if not filtered_sets[name]:
            raise CountbridgeError(
                f"no word of the set {name!r:.60} is in the corpus (its words include "
                f"{format_examples(words)}); choose other words, or remove the set"
            )
    if absent_words := [
        word for name, words in sets.items() for word in words if word not in filtered_sets[name]
    ]:
        warn(
            f"the corpus is missing {len(absent_words):,} of the sets' words, such as "
            f"{format_examples(absent_words)}"
        )
    return filtered_sets


def _read_word_sets(path: StrPath) -> WordSets:
    pairs, has_header = read_pairs(path, _LAYOUT)
    pairs = [pair for pair in pairs if all(pair)]  # skip a line that lacks a word or a set name
    # Set names are normalised like group labels, so `Feeling` and `feeling` are one set.
    first_spellings: dict[str, str] = {}
    sets = defaultdict(list)
    for word, name in pairs:
        sets[first_spellings.setdefault(normalise_label(name), name)].append(word)
    # Words should outnumber sets. If they do not, a headerless file may have its columns swapped.
    if not pairs or (not has_header and len(sets) >= len({word for word, _ in pairs})):
        raise CountbridgeError(f"{path}: expected more words than sets; {_FORMAT_ADVICE}")
    return sets
