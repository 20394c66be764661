"""What a text shows of itself: whether it is running text, and has spaces."""

import re

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_number
from countbridge._text import vertical
from countbridge._text.spec import TextSpec, text_option

HOLDS_VECTORS = "holds word vectors, and not text; move it out of the corpus"

_SAMPLE_CHARACTERS = 2000
_MIN_LINES = 3
_REGULAR_SHARE = 0.9  # of the lines
_WORD_WITH_TAG = re.compile(r"\S(?:[/|#][A-Za-z][A-Za-z$*+-]{0,8}|_[A-Za-z][A-Za-z$]{0,4})\d?$")
# A first or a last cell. In prose, a space follows a comma, unless that parts a number.
_CELL = re.compile(
    r'[^,;|]{1,50}+[,;|](?!\d{3}(?![\d,]))"?\w|\d++[,;] |[^|]{1,50}+\||.*\D[,;][^\s,;]{1,30}$'
)
_SUBTITLE_TIMES = re.compile(r"^[\d:]++[.,]\d++ --> \d\d:", re.MULTILINE)
_TREE = re.compile(r"\([A-Z]{1,4}\$? [^\s()]++\)")

# Each script, with a mean token length that its real words stay under.
_SCRIPTS = (
    ("[\u3040-\u30ff\u3400-\u9fff]", 4),  # Chinese and Japanese
    ("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", 10),  # Thai, Lao, Burmese and Khmer
    ("[\u0f40-\u0fbc]", 16),  # Tibetan
)
_SHARE_OF_TEXT, _USUAL_LENGTH = 0.1, 5


def require_prose(name: str, preview: str, spec: TextSpec) -> None:
    """Refuse a file that was taken for plain text, if its ids, tags or values would be words."""
    start = preview[:_SAMPLE_CHARACTERS]
    lines, advice = start.split("\n"), None
    # Prose shows itself within a few lines, which spares a folder of small files the rest.
    is_regular = len({len(line.split()) for line in lines[:10] if line[:1] not in "#<"}) < 4
    if "<mediawiki" in start:
        advice = "is a Wikipedia dump; extract its text first, as with WikiExtractor"
    elif " --> " in start and _SUBTITLE_TIMES.search(start):
        advice = "holds subtitles with their times; extract their text first"
    elif (
        start.lstrip()[:1] == "("
        and "))" in start
        and 3 * len(_TREE.findall(start)) > start.count("(")
    ):
        advice = "holds parse trees; extract their words first"
    elif is_regular and _holds_vectors(preview):
        advice = HOLDS_VECTORS
    elif is_regular and (vertical.has_tags(lines) or vertical.has_word_columns(lines)):
        advice = (
            f"has a word and its tags on each line, as in {start.strip()[:30]!r}; read the words "
            f"with {text_option('format', 'vertical')}"
        )
    elif has_columns(preview):
        advice = (
            f"has columns, as in {start.strip()[:30]!r}; number the one that holds the text with "
            f"{text_option('column')}, or name it with --field"
        )
    if advice:
        raise CountbridgeError(f"{name}: {advice}, or count all of it with --corpus-format text")
    require_bare_words(name, start, spec)


def require_rows(name: str, preview: str) -> None:
    """Refuse vertical text under the name of a table, in which each token would be a document."""
    lines = preview[:_SAMPLE_CHARACTERS].split("\n")
    has_spaces = any(" " in line for line in lines if "\t" in line or "," in line)
    is_tagged = (vertical.has_tags(lines) or vertical.has_word_columns(lines)) and not has_spaces
    if is_tagged or vertical.is_vertical(lines) or vertical.is_conllu(lines):
        format = "conllu" if vertical.is_conllu(lines) else "vertical"
        raise CountbridgeError(
            f"{name}: has a token on each line; read it with {text_option('format', format)}, or as a "
            "table with --corpus-format csv"
        )


def require_bare_words(name: str, preview: str, spec: TextSpec) -> None:
    """Refuse a text in which nearly every word carries a tag, as `cats/NNS`."""
    start = preview[:_SAMPLE_CHARACTERS]
    if spec.tokenized or 2 * sum(map(start.count, "/_|#")) <= start.count(" "):
        return
    words = [word for word in start.split() if word[0].isalnum() and "://" not in word]
    tagged = list(filter(_WORD_WITH_TAG.search, words))
    if len(tagged) > 1 and 3 * len(tagged) > 2 * len(words):
        raise CountbridgeError(
            f"{name}: has a tag on each word, as in {tagged[0][:30]!r}; remove the tags, or keep "
            f"each with its word by {text_option('tokenized')}"
        )


def has_columns(preview: str) -> bool:
    """Whether nearly all lines have equally many tabs, or a cell at either end."""
    lines = list(filter(str.strip, preview.split("\n", 20)[:20]))
    if len(lines) > _MIN_LINES:
        del lines[-1]  # the preview may end within it
    if len(lines) > 1 and "\t" in lines[-1]:
        tabs = [line.strip().count("\t") for line in lines]
        return tabs[-1] > 0 and tabs.count(tabs[-1]) >= _REGULAR_SHARE * len(tabs)
    if len(lines) < _MIN_LINES or not _CELL.match(lines[-1]):
        return False
    cells = sum(bool(_CELL.match(line)) for line in lines)
    return cells >= _REGULAR_SHARE * len(lines) and any(" " in line for line in lines)


def _holds_vectors(preview: str) -> bool:
    rows = [line.split() for line in preview.split("\n", 4)[:4] if line.strip()]
    rows = rows[1:] if rows and len(rows[0]) == 2 else rows  # word2vec's header
    has_fractions = any("." in cell for row in rows for cell in row[1:])  # ids may be words
    return (
        len(rows) > 1
        and has_fractions
        and all(len(row) == len(rows[0]) > 2 and all(map(is_number, row[1:])) for row in rows)
    )


def looks_unsegmented(types: list[str], counts: NDArray[np.int64]) -> bool:
    """Whether much of the text is in such a script, in tokens far longer than its words."""
    is_ascii = np.fromiter(map(str.isascii, types), bool, len(types))
    wide = [(int(counts[id]), types[id]) for id in np.flatnonzero(~is_ascii).tolist()]
    enough = _SHARE_OF_TEXT * _USUAL_LENGTH * counts.sum()  # in characters
    if sum(count * len(word) for count, word in wide) < enough:
        return False
    for pattern, longest_mean in _SCRIPTS:
        script = re.compile(pattern)
        found = [(count, len(word)) for count, word in wide if script.search(word)]
        occurrences = sum(count for count, _ in found) + 1  # with room for one long name
        characters = sum(count * length for count, length in found)
        if characters >= enough and characters > longest_mean * occurrences:
            return True
    return False
