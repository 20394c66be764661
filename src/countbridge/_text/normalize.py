"""The default tokeniser's view of characters and words."""

import re
import unicodedata
from functools import cache

HYPHENS = "-\u2010\u2011"
_APOSTROPHES = "'\u2019\u02bc\u00b4`\u2018\u2032\uff07"
# These stay in a word if they stand between two letters. The last are Catalan's dot, Hebrew's
# marks of abbreviation, and the dots between Tibetan's syllables.
JOINERS = _APOSTROPHES + HYPHENS + "\u00b7\u05f3\u05f4\u0f0b\u0f0c"
POINTS = ".,\u066b\u066c"  # these stay between two digits; the last two are Arabic

_SPELLING_MARKS = "\u200c\u200d"  # invisible, but part of the word in Persian, Sinhala and others
_FLAG_LETTERS = range(0xE0020, 0xE0080)  # invisible, but they tell one emoji from another
_STYLES = ("<font>", "<wide>", "<narrow>", "<isolated>", "<initial>", "<medial>", "<final>")
_DOTTED_I = re.compile("i\u0307+")  # the lower case of Turkish İ


def normalize_word(word: str) -> str:
    """NFC and lower case, with plain letters, one apostrophe, one hyphen and no soft hyphen."""
    if word.isascii():
        return word.lower().replace("`", "'")
    is_plain = word.isalpha() and "\u02bc" not in word and unicodedata.is_normalized("NFKC", word)
    plain = word if is_plain else "".join(map(_plain_form, word))
    plain = unicodedata.normalize("NFC", plain.lower())
    if "\u0307" in plain:
        plain = unicodedata.normalize("NFC", _DOTTED_I.sub("i", plain))
    return plain.strip(_SPELLING_MARKS) or word


def is_invisible(char: str) -> bool:
    """Whether this is a soft hyphen, a mark of direction or the like. A zero-width space is not."""
    return unicodedata.category(char) == "Cf" and char != "\u200b"


@cache
def _plain_form(char: str) -> str:
    if char in _APOSTROPHES:
        return "'"
    if char in HYPHENS:
        return "-"
    if is_invisible(char):
        return char if char in _SPELLING_MARKS or ord(char) in _FLAG_LETTERS else ""
    # NFKC as a whole would also turn m² into m2, and take Thai vowels apart.
    category, plain = unicodedata.category(char), unicodedata.normalize("NFKC", char)
    is_variant = category in ("Lu", "Ll", "Lt") or (
        category[0] in "LN" and unicodedata.decomposition(char).startswith(_STYLES)
    )
    return plain.replace("\u02bc", "'") if is_variant and " " not in plain else char
