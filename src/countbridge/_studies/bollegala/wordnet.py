"""Each word's part of speech and number of senses in WordNet 3.0."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nltk
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.progress import track

_PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adjective", "r": "adverb"}


def senses_table(words: Sequence[str], nltk_data: Path) -> pd.DataFrame:
    """`word pos senses`, for the words that WordNet knows."""
    wordnet = _open_wordnet(nltk_data)
    found = ((word, _look_up(wordnet, word)) for word in track(words, "WordNet", unit=" words"))
    rows = [(word, *senses) for word, senses in found if senses]
    return pd.DataFrame(rows, columns=["word", "pos", "senses"])


def _open_wordnet(nltk_data: Path) -> Any:
    remedy = "install conda-forge's nltk_data, or set `wordnet: false`"
    if not any((nltk_data / "corpora" / name).exists() for name in ("wordnet", "wordnet.zip")):
        raise CountbridgeError(f"{nltk_data}: has no corpora/wordnet; {remedy}")
    nltk.data.path.insert(0, str(nltk_data))
    wordnet = nltk.corpus.wordnet
    try:
        version = wordnet.get_version()
    except (LookupError, PermissionError):
        raise CountbridgeError(
            f"{nltk_data}: NLTK refuses its WordNet, as it does when the files are hard links or "
            "other accounts can write to them; install private copies, or set `wordnet: false`"
        ) from None
    if version != "3.0":
        raise CountbridgeError(f"{nltk_data}: has WordNet {version}, not 3.0; {remedy}")
    return wordnet


def _look_up(wordnet: Any, word: str) -> tuple[str, int] | None:
    """The first sense's part of speech, and the number of senses, of a word or its base form.

    WordNet orders senses only within a part of speech. Of those first senses, the one most often
    tagged in its concordance wins; ties go to noun, verb, adjective and adverb in that order.
    """
    senses = {pos: found for pos in _PARTS_OF_SPEECH if (found := wordnet.synsets(word, pos))}
    if not senses:
        return None

    def times_tagged(pos: str) -> int:
        base = wordnet.morphy(word.lower(), pos)
        lemmas = senses[pos][0].lemmas()
        return sum(lemma.count() for lemma in lemmas if lemma.name().lower() == base)

    first = max(senses, key=times_tagged) if len(senses) > 1 else next(iter(senses))
    return _PARTS_OF_SPEECH[first], sum(len(set(found)) for found in senses.values())
