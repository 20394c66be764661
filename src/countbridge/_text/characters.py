"""Character classes for the tokeniser, and Unicode normalisation of words."""

import re
import unicodedata
from functools import cache

HYPHENS = "-\u2010\u2011"
_APOSTROPHES = "'\u2019\u02bc\u00b4`\u2018\u2032\uff07"
# A joiner is punctuation that is part of a word when it occurs between two letters: an apostrophe,
# a hyphen, the Catalan middle dot, a Hebrew abbreviation mark or a Tibetan syllable separator.
JOINERS = _APOSTROPHES + HYPHENS + "\u00b7\u05f3\u05f4\u0f0b\u0f0c"
# Western and Arabic decimal and thousands separators. Between two digits, they do not end a token.
NUMBER_SEPARATORS = ".,\u066b\u066c"

# ZWNJ and ZWJ, which are part of the spelling in languages such as Persian and Sinhala.
_ZERO_WIDTH_JOINERS = "\u200c\u200d"
_TCP_SOFT_HYPHEN = "\u2223"  # line-end hyphen in Text Creation Partnership transcriptions
_EMOJI_TAG_CHARACTERS = range(0xE0020, 0xE0080)  # invisible, but they distinguish flag emoji
# Unicode decomposition tags that mark a purely typographic variant of a character.
_STYLE_TAGS = ("<font>", "<wide>", "<narrow>", "<isolated>", "<initial>", "<medial>", "<final>")
_DOTTED_I = re.compile("i\u0307+")  # what str.lower() makes of the Turkish İ

ASCII_SPACES = " \t\n\r\v\f"

# Character classes. `scanner.py` compares their values, so their order matters. A word starts at a
# LETTER or DIGIT, and continues through any LETTER, DIGIT, MARK (combining mark) or INVISIBLE. It
# includes a JOINER only before a LETTER or DIGIT, and a NUMBER_SEPARATOR only between two DIGITs.
UNKNOWN, LETTER, DIGIT, MARK, INVISIBLE, JOINER, NUMBER_SEPARATOR, SEPARATOR, NEWLINE = range(9)
# Classes for social media text. TAG_PREFIX is # or @, and two REGIONAL_INDICATORs form a flag.
TAG_PREFIX, UNDERSCORE, EMOJI, REGIONAL_INDICATOR = range(9, 13)

_EMOJI_RANGES = (
    (0x1F3FB, 0x1F3FF, MARK),  # skin tones
    (0x1F1E6, 0x1F1FF, REGIONAL_INDICATOR),
    (0x1F000, 0x1FAFF, EMOJI),
    (0x2600, 0x27BF, EMOJI),
    (0x2B00, 0x2BFF, EMOJI),
    (0x2300, 0x23FF, EMOJI),
    (0x2194, 0x21AA, EMOJI),
    (0x25AA, 0x25FE, EMOJI),
)


def normalize_word(word: str) -> str:
    """Lower-case a word and convert it to Unicode NFC.

    Ligatures and styled letters become plain letters, apostrophes and hyphens become ASCII, and
    invisible characters such as soft hyphens are removed.
    """
    if word.isascii():
        return word.lower().replace("`", "'")
    has_only_plain_letters = (
        word.isalpha() and "\u02bc" not in word and unicodedata.is_normalized("NFKC", word)
    )
    form = word if has_only_plain_letters else "".join(map(_normalize_char, word))
    form = unicodedata.normalize("NFC", form.lower())
    if "\u0307" in form:
        form = unicodedata.normalize("NFC", _DOTTED_I.sub("i", form))
    return form.strip(_ZERO_WIDTH_JOINERS) or word


def is_invisible(char: str) -> bool:
    """Return whether a character is an invisible format character, such as a soft hyphen.

    The zero-width space is excluded, because it separates words.
    """
    return char == _TCP_SOFT_HYPHEN or (unicodedata.category(char) == "Cf" and char != "\u200b")


@cache
def _normalize_char(char: str) -> str:
    if char in _APOSTROPHES:
        return "'"
    if char in HYPHENS:
        return "-"
    if is_invisible(char):
        return char if char in _ZERO_WIDTH_JOINERS or ord(char) in _EMOJI_TAG_CHARACTERS else ""
    # Apply NFKC only to cased letters and typographic variants. Applied to every character, it
    # would also turn m² into m2 and decompose Thai vowels.
    category, nfkc_form = unicodedata.category(char), unicodedata.normalize("NFKC", char)
    uses_nfkc = category in ("Lu", "Ll", "Lt") or (
        category[0] in "LN" and unicodedata.decomposition(char).startswith(_STYLE_TAGS)
    )
    return nfkc_form.replace("\u02bc", "'") if uses_nfkc and " " not in nfkc_form else char


def classify_default(char: str) -> int:
    """Classify a character for the default tokeniser.

    A token is a run of letters, combining marks and digits, and may contain apostrophes, hyphens
    and decimal separators.
    """
    if char in JOINERS:
        return JOINER
    if char in NUMBER_SEPARATORS:
        return NUMBER_SEPARATOR
    if char.isdecimal():
        return DIGIT
    if is_invisible(char):
        return INVISIBLE
    return {"L": LETTER, "N": LETTER, "M": MARK}.get(unicodedata.category(char)[0], SEPARATOR)


def classify_social(char: str) -> int:
    """Classify a character for social media text, where hashtags, mentions and emoji are tokens."""
    if char in "#@_":
        return UNDERSCORE if char == "_" else TAG_PREFIX
    matches = (kind for first, last, kind in _EMOJI_RANGES if first <= ord(char) <= last)
    return next(matches, classify_default(char))


def classify_pretokenized(char: str) -> int:
    """Classify a character for pre-tokenised text, which is split on ASCII whitespace only.

    Non-ASCII whitespace counts as a letter, because treebanks use no-break spaces inside tokens.
    """
    return SEPARATOR if char in ASCII_SPACES else LETTER


def classify_tab_separated(char: str) -> int:
    """Classify a character for text whose tokens are separated by tabs."""
    return SEPARATOR if char == "\t" else LETTER
