"""Pair the words of two spaces, by identical spelling or from a bilingual dictionary."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from countbridge._errors import CountbridgeError, warn
from countbridge._io.frames import as_frame, is_frame, iter_rows
from countbridge._native.matrices import is_sparse
from countbridge._spaces.matching import (
    NamedWords,
    diagnose_spelling_mismatch,
    format_examples,
    require_overlap,
)
from countbridge._spaces.space import Space, finite_norms
from countbridge._text.word_pairs import Pair, PairLayout, read_pairs

MIN_WORDS = 20
_MAX_DENSE_WIDTH = 4096  # fitting time grows with the cube of the number of dimensions
_DICTIONARY_LAYOUT = PairLayout(
    ("source", "src"),
    ("target", "tgt", "trg", "translation"),
    "put a source word and its translation on each line, or name two columns `source` and `target`",
)


def comparable_words(space: Space, name: str) -> NamedWords:
    """Validate a space, and return the words with non-zero vectors, whose cosines are defined."""
    width = space.vectors.shape[1]
    if width > _MAX_DENSE_WIDTH and not is_sparse(space.vectors):
        raise CountbridgeError(
            f"{name} has {width:,} dimensions, but dense vectors may have at most "
            f"{_MAX_DENSE_WIDTH:,}; reduce them with PCA, or pass counts as a sparse matrix"
        )
    norms = finite_norms(space, name)
    if not norms.all():
        warn(f"{name}: {np.sum(norms == 0):,} words with a zero vector were excluded")
    return NamedWords(name, [space.words[row] for row in np.flatnonzero(norms)])


def shared_words(first: NamedWords, second: NamedWords) -> list[str]:
    """Return the words that are in both vocabularies, in the order of the first."""
    second_words = set(second.words)
    shared = [word for word in first.words if word in second_words]
    require_overlap(len(shared), MIN_WORDS, first, second)
    if 2 * len(shared) <= min(len(first.words), len(second.words)) and (
        cause := diagnose_spelling_mismatch(2 * len(shared), first, second)
    ):
        warn(f"{first.name} and {second.name} share only {len(shared):,} words; {cause}")
    return shared


def dictionary_pairs(dictionary: Any, source: NamedWords, target: NamedWords) -> list[Pair]:
    """Return the distinct dictionary pairs in which both words have vectors.

    Each word is returned with the spelling that it has in its space.
    """
    if isinstance(dictionary, str | os.PathLike):
        name, (pairs, _) = os.fspath(dictionary), read_pairs(dictionary, _DICTIONARY_LAYOUT)
    else:
        name, pairs = "the dictionary", _as_pairs(dictionary)
    source_index, target_index = _spelling_index(source), _spelling_index(target)

    def look_up_pairs(candidates: Iterable[Pair]) -> list[Pair]:
        resolved = (
            (_look_up(left, source_index), _look_up(right, target_index))
            for left, right in candidates
        )
        return [pair for pair in resolved if all(pair)]

    usable_pairs = look_up_pairs(pairs)
    n_usable = len(usable_pairs)
    n_usable_if_reversed = len(look_up_pairs((right, left) for left, right in pairs))
    if n_usable_if_reversed > 2 * n_usable and n_usable_if_reversed >= MIN_WORDS:
        raise CountbridgeError(
            f"{name}: only {n_usable:,} pairs have vectors for both words, but "
            f"{n_usable_if_reversed:,} would if they were reversed; put the source word first"
        )
    if (n_words := len({left for left, _ in usable_pairs})) < MIN_WORDS:
        raise CountbridgeError(
            f"{name}: its {len(pairs):,} pairs have only {n_words} usable source words, but at "
            f"least {MIN_WORDS} are needed; a word must have a vector in {source.name}, and its "
            f"translation must have one in {target.name}"
        )
    if n_usable < len(pairs):
        warn(f"{name}: {len(pairs) - n_usable:,} of {len(pairs):,} pairs are missing a vector")
    return list(dict.fromkeys(usable_pairs))


def look_up_words(words: list[str], vocabulary: NamedWords) -> dict[str, str]:
    """Map each word to its spelling in the vocabulary.

    Missing words are dropped with a warning. It is an error if all of them are missing.
    """
    spellings = _spelling_index(vocabulary)
    matches = {word: _look_up(word, spellings) for word in words}
    missing = [word for word in words if not matches[word]]
    if len(missing) == len(words):
        raise CountbridgeError(
            f"{vocabulary.name}: no vector for {format_examples(missing)}; pass source words, such "
            f"as {format_examples(vocabulary.words)}"
        )
    if missing:
        warn(
            f"{vocabulary.name}: no vector for {len(missing):,} of {len(words):,} words, such as "
            f"{format_examples(missing)}"
        )
    return {word: spelling for word, spelling in matches.items() if spelling}


def _spelling_index(vocabulary: NamedWords) -> dict[str, str]:
    """Index the words by exact spelling and, as a fallback, by lower case."""
    lowered = {word.lower(): word for word in reversed(vocabulary.words)}
    return lowered | dict(zip(vocabulary.words, vocabulary.words, strict=True))


def _look_up(word: str, spellings: Mapping[str, str]) -> str:
    """Return a word's spelling in the vocabulary, or "" if the word is absent.

    The word is tried as given, then in lower case. If neither is found, both are tried again after
    applying Unicode NFC and replacing spaces with underscores.
    """
    normalized = unicodedata.normalize("NFC", word).replace(" ", "_")
    forms = word, word.lower(), normalized, normalized.lower()
    return next((spellings[form] for form in forms if form in spellings), "")


def _as_pairs(dictionary: Any) -> list[Pair]:
    """Convert a data frame, a mapping or an iterable of pairs to a list of word pairs."""
    if is_frame(dictionary):
        frame = as_frame("the dictionary", dictionary)
        is_named = {"source", "target"} <= set(frame.header)
        columns = (
            map(frame.header.index, ("source", "target")) if is_named else range(len(frame.header))
        )
        dictionary = (row for row in iter_rows(frame.columns(list(columns))) if all(row))
    elif isinstance(dictionary, Mapping):
        dictionary = (
            (word, translation)
            for word, translations in dictionary.items()
            for translation in (
                translations if isinstance(translations, list | tuple | set) else [translations]
            )
        )
    pairs = []
    for pair in dictionary if isinstance(dictionary, Iterable) else [dictionary]:
        words = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str) else []
        if len(words) != 2 or not all(isinstance(word, str) for word in words):
            raise CountbridgeError(
                f"the dictionary has {pair!r:.60}, which is not a pair of words; pass a path, a "
                "dict, a list of pairs, or a two-column data frame"
            )
        pairs.append((words[0], words[1]))
    return pairs
