"""Named sets of words, whose mean place on an axis is compared (Garg et al. 2018)."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.labels import label_key
from countbridge._errors import CountbridgeError, warn
from countbridge._io.paths import StrPath
from countbridge._spaces.matching import examples
from countbridge._text.word_lists import word_list
from countbridge._text.word_pairs import PairLayout, read_pairs

_MAX_SETS = 20
_ADVICE = "give a word and its set on each line, under the header `word,set`"
_LAYOUT = PairLayout(
    ("word", "words", "term", "token", "lemma"),
    ("set", "sets", "group", "category", "list"),
    _ADVICE,
)

WordSets = Mapping[str, list[str]]


def as_word_sets(given: Any) -> WordSets:
    """Read a file of words and their sets, or check a mapping from names to words."""
    if isinstance(given, str | os.PathLike):
        given = _read(given)
    if not isinstance(given, Mapping) or not given:
        raise CountbridgeError("give word sets as a file, or as {'feeling': ['love', 'fear']}")
    if len(given) > _MAX_SETS:
        raise CountbridgeError(f"there are {len(given):,} word sets, and the limit is {_MAX_SETS}")
    return {str(name): word_list(words) for name, words in given.items()}


def known_words(corpus: EmbeddedCorpus, sets: WordSets) -> WordSets:
    """Drop the words that the corpus lacks, with a warning. A set that loses all is an error."""
    known = {
        name: [word for word in words if len(corpus.uses(word))] for name, words in sets.items()
    }
    for name, words in sets.items():
        if not known[name]:
            raise CountbridgeError(
                f"no word of the set {name!r:.60} is in the corpus (it has {examples(words)}); "
                "give it other words, or leave it out"
            )
    if lost := [word for name, words in sets.items() for word in words if word not in known[name]]:
        warn(f"the corpus lacks {len(lost):,} of the sets' words, such as {examples(lost)}")
    return known


def _read(path: StrPath) -> WordSets:
    pairs, has_header = read_pairs(path, _LAYOUT)
    pairs = [pair for pair in pairs if all(pair)]  # a word with an empty cell is in no set
    # `Feeling` and `feeling` are one set, as they would be one group.
    names: dict[str, str] = {}
    sets = defaultdict(list)
    for word, name in pairs:
        sets[names.setdefault(label_key(name), name)].append(word)
    if not pairs or (not has_header and len(sets) >= len({word for word, _ in pairs})):
        raise CountbridgeError(f"{path}: has no more words than sets; {_ADVICE}")
    return sets
