"""The default tokeniser's view of characters and words.

Its rules have a version, which a saved map records, so that a map goes on cutting text as it did.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

RULES_VERSION = 2
HYPHENS = "-\u2010\u2011"

# By the version of the rules.
_APOSTROPHES = {1: "'\u2019\u02bc", 2: "'\u2019\u02bc\u00b4`\u2018\u2032\uff07"}
_OTHER_JOINERS = {1: "", 2: "\u00b7\u05f3\u05f4"}  # Catalan's dot; Hebrew's marks of abbreviation
_FIRST_JOINERS = str.maketrans(dict.fromkeys(_APOSTROPHES[1], "'") | dict.fromkeys(HYPHENS, "-"))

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


def normalizer(version: int) -> Callable[[str], str]:
    """`normalize_word` under this version of the rules."""
    return normalize_word if version > 1 else _normalize_by_first_rules


def joiners(version: int) -> str:
    """The characters that stay in a word if they stand between two letters."""
    return _APOSTROPHES[version] + HYPHENS + _OTHER_JOINERS[version]


def is_invisible(char: str) -> bool:
    """Whether this is a soft hyphen, a mark of direction or the like. A zero-width space is not."""
    return unicodedata.category(char) == "Cf" and char != "\u200b"


def _normalize_by_first_rules(word: str) -> str:
    return unicodedata.normalize("NFC", word.lower()).translate(_FIRST_JOINERS)


@cache
def _plain_form(char: str) -> str:
    if char in _APOSTROPHES[RULES_VERSION]:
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
