"""Lookup of each word's part of speech and number of senses in WordNet 3.0."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nltk
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.progress import track

_PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adjective", "r": "adverb"}


def senses_table(words: Sequence[str], nltk_data: Path) -> pd.DataFrame:
    """Return the part of speech and number of senses of each word that is in WordNet."""
    wordnet = _open_wordnet(nltk_data)
    entries = ((word, _look_up(wordnet, word)) for word in track(words, "WordNet", unit=" words"))
    rows = [(word, *entry) for word, entry in entries if entry]
    return pd.DataFrame(rows, columns=["word", "pos", "senses"])


def _open_wordnet(nltk_data: Path) -> Any:
    hint = "install nltk_data from conda-forge, or set `wordnet: false`"
    if not any((nltk_data / "corpora" / name).exists() for name in ("wordnet", "wordnet.zip")):
        raise CountbridgeError(f"{nltk_data}: corpora/wordnet is missing; {hint}")
    nltk.data.path.insert(0, str(nltk_data))
    wordnet = nltk.corpus.wordnet
    try:
        version = wordnet.get_version()
    except (LookupError, PermissionError):
        raise CountbridgeError(
            f"{nltk_data}: NLTK cannot load WordNet, which happens when the files are hard links "
            "or are writable by other users; install a private copy, or set `wordnet: false`"
        ) from None
    if version != "3.0":
        raise CountbridgeError(f"{nltk_data}: expected WordNet 3.0 but found {version}; {hint}")
    return wordnet


def _look_up(wordnet: Any, word: str) -> tuple[str, int] | None:
    """Return a word's main part of speech and number of senses, or None if WordNet lacks the word.

    Inflected words are looked up by their base form.

    The main part of speech is that of the word's most frequent sense. WordNet ranks senses only
    within a part of speech, so the top sense of each part of speech is compared by its frequency in
    WordNet's sense-tagged corpus. Ties are broken in the order noun, verb, adjective, adverb.
    """
    synsets_by_pos = {
        pos: synsets for pos in _PARTS_OF_SPEECH if (synsets := wordnet.synsets(word, pos))
    }
    if not synsets_by_pos:
        return None

    def top_sense_frequency(pos: str) -> int:
        base_form = wordnet.morphy(word.lower(), pos)
        lemmas = synsets_by_pos[pos][0].lemmas()
        return sum(lemma.count() for lemma in lemmas if lemma.name().lower() == base_form)

    main_pos = (
        max(synsets_by_pos, key=top_sense_frequency)
        if len(synsets_by_pos) > 1
        else next(iter(synsets_by_pos))
    )
    return _PARTS_OF_SPEECH[main_pos], sum(len(set(synsets)) for synsets in synsets_by_pos.values())
