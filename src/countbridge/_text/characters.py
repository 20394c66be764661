"""What part each character plays in a token, and the normal form of a word."""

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
_LINE_END_HYPHEN = "\u2223"  # the soft hyphen of the Text Creation Partnership's old books
_FLAG_LETTERS = range(0xE0020, 0xE0080)  # invisible, but they tell one emoji from another
_STYLES = ("<font>", "<wide>", "<narrow>", "<isolated>", "<initial>", "<medial>", "<final>")
_DOTTED_I = re.compile("i\u0307+")  # the lower case of Turkish İ

ASCII_SPACES = " \t\n\r\v\f"

# A word starts at a LETTER or a DIGIT, and takes in all classes up to INVISIBLE. A JOINER stays
# only before one of those two, and a POINT only between DIGITs. The last four are for posts alone.
UNKNOWN, LETTER, DIGIT, MARK, INVISIBLE, JOINER, POINT, SEPARATOR, NEWLINE = range(9)
TAG_SIGN, UNDERSCORE, EMOJI, HALF_FLAG = range(9, 13)

_POST_RANGES = (
    (0x1F3FB, 0x1F3FF, MARK),  # skin tones
    (0x1F1E6, 0x1F1FF, HALF_FLAG),
    (0x1F000, 0x1FAFF, EMOJI),
    (0x2600, 0x27BF, EMOJI),
    (0x2B00, 0x2BFF, EMOJI),
    (0x2300, 0x23FF, EMOJI),
    (0x2194, 0x21AA, EMOJI),
    (0x25AA, 0x25FE, EMOJI),
)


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
    return char == _LINE_END_HYPHEN or (unicodedata.category(char) == "Cf" and char != "\u200b")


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


def word_class(char: str) -> int:
    """Runs of letters, marks and digits, with inner apostrophes, hyphens and decimal points."""
    if char in JOINERS:
        return JOINER
    if char in POINTS:
        return POINT
    if char.isdecimal():
        return DIGIT
    if is_invisible(char):
        return INVISIBLE
    return {"L": LETTER, "N": LETTER, "M": MARK}.get(unicodedata.category(char)[0], SEPARATOR)


def post_class(char: str) -> int:
    """The same, and also hashtags, mentions and emoji."""
    if char in "#@_":
        return UNDERSCORE if char == "_" else TAG_SIGN
    found = (kind for first, last, kind in _POST_RANGES if first <= ord(char) <= last)
    return next(found, word_class(char))


def space_class(char: str) -> int:
    """Runs of anything but ASCII's white space. Treebanks put no-break spaces within tokens."""
    return SEPARATOR if char in ASCII_SPACES else LETTER


def tab_class(char: str) -> int:
    """Runs of anything but tabs."""
    return SEPARATOR if char == "\t" else LETTER
