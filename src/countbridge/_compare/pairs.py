"""Which words of two spaces belong together: those spelt alike, or the pairs of a dictionary."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from countbridge._errors import CountbridgeError, warn
from countbridge._io.frames import as_frame, is_frame, rows_of
from countbridge._native.matrices import is_sparse
from countbridge._spaces.matching import NamedWords, examples, mendable_cause, require_overlap
from countbridge._spaces.space import Space, finite_norms
from countbridge._text.word_pairs import Pair, PairLayout, read_pairs

MIN_WORDS = 20
_WIDEST_DENSE = 4096  # time grows with the cube of the width
_DICTIONARY = PairLayout(
    ("source", "src"),
    ("target", "tgt", "trg", "translation"),
    "give a source word and its translation on each line, or call two columns `source` and "
    "`target`",
)


def comparable_words(space: Space, name: str) -> NamedWords:
    """A zero vector has no cosine, and is left out."""
    width = space.vectors.shape[1]
    if width > _WIDEST_DENSE and not is_sparse(space.vectors):
        raise CountbridgeError(
            f"{name} has {width:,} dimensions, and dense vectors may have at most "
            f"{_WIDEST_DENSE:,}; reduce them first, as by PCA, or give counts as a sparse matrix"
        )
    norms = finite_norms(space, name)
    if not norms.all():
        warn(f"{name}: {np.sum(norms == 0):,} words with a zero vector are left out")
    return NamedWords(name, [space.words[row] for row in np.flatnonzero(norms)])


def shared_words(first: NamedWords, second: NamedWords) -> list[str]:
    """Words spelt alike in both, in the order of the first."""
    known = set(second.words)
    shared = [word for word in first.words if word in known]
    require_overlap(len(shared), MIN_WORDS, first, second)
    if 2 * len(shared) <= min(len(first.words), len(second.words)) and (
        cause := mendable_cause(2 * len(shared), first, second)
    ):
        warn(f"{first.name} and {second.name} share only {len(shared):,} words; {cause}")
    return shared


def translated_words(dictionary: Any, source: NamedWords, target: NamedWords) -> list[Pair]:
    """The distinct pairs that have both vectors, as the spaces spell them."""
    if isinstance(dictionary, str | os.PathLike):
        name, (pairs, _) = os.fspath(dictionary), read_pairs(dictionary, _DICTIONARY)
    else:
        name, pairs = "the dictionary", _given_pairs(dictionary)
    in_source, in_target = _spellings(source), _spellings(target)

    def found(listed: Iterable[Pair]) -> list[Pair]:
        spelt = ((_spelt(one, in_source), _spelt(other, in_target)) for one, other in listed)
        return [pair for pair in spelt if all(pair)]

    usable, turned = found(pairs), found((other, one) for one, other in pairs)
    if len(turned) > 2 * len(usable) and len(turned) >= MIN_WORDS:
        raise CountbridgeError(
            f"{name}: {len(usable):,} of its pairs have both vectors, and {len(turned):,} would "
            "the other way round; put the source's word first"
        )
    if (words := len({one for one, _ in usable})) < MIN_WORDS:
        raise CountbridgeError(
            f"{name}: only {words} words of its {len(pairs):,} pairs have a vector in "
            f"{source.name} and a translation in {target.name}; {MIN_WORDS} are needed"
        )
    if len(usable) < len(pairs):
        warn(f"{name}: {len(pairs) - len(usable):,} of {len(pairs):,} pairs lack a vector")
    return list(dict.fromkeys(usable))


def listed_as(words: list[str], side: NamedWords) -> dict[str, str]:
    """Look up each word as a dictionary's is. Warn of those that are missing, unless all are."""
    spellings = _spellings(side)
    found = {word: _spelt(word, spellings) for word in words}
    missing = [word for word in words if not found[word]]
    if len(missing) == len(words):
        raise CountbridgeError(
            f"{side.name}: has no vector for {examples(missing)}; give words of the source, such "
            f"as {examples(side.words)}"
        )
    if missing:
        count = f"{len(missing):,} of {len(words):,} words"
        warn(f"{side.name}: has no vector for {count}, such as {examples(missing)}")
    return {word: spelling for word, spelling in found.items() if spelling}


def _spellings(side: NamedWords) -> dict[str, str]:
    """Each word by itself, and by its lower case where no word is spelt so."""
    lowered = {word.lower(): word for word in reversed(side.words)}
    return lowered | dict(zip(side.words, side.words, strict=True))


def _spelt(word: str, spellings: Mapping[str, str]) -> str:
    plain = unicodedata.normalize("NFC", word).replace(" ", "_")
    forms = word, word.lower(), plain, plain.lower()
    return next((spellings[form] for form in forms if form in spellings), "")


def _given_pairs(dictionary: Any) -> list[Pair]:
    if is_frame(dictionary):
        frame = as_frame("the dictionary", dictionary)
        is_named = {"source", "target"} <= set(frame.header)
        wanted = (
            map(frame.header.index, ("source", "target")) if is_named else range(len(frame.header))
        )
        dictionary = (row for row in rows_of(frame.columns(list(wanted))) if all(row))
    elif isinstance(dictionary, Mapping):
        dictionary = (
            (word, each)
            for word, others in dictionary.items()
            for each in (others if isinstance(others, list | tuple | set) else [others])
        )
    pairs = []
    for pair in dictionary if isinstance(dictionary, Iterable) else [dictionary]:
        words = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str) else []
        if len(words) != 2 or not all(isinstance(word, str) for word in words):
            raise CountbridgeError(
                f"the dictionary has {pair!r:.60}, which is no pair of words; give a path, a dict, "
                "a list of pairs, or a table of two columns"
            )
        pairs.append((words[0], words[1]))
    return pairs
