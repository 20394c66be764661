"""What part each character plays in a token, under each way of cutting text."""

import unicodedata

from countbridge._text.normalize import JOINERS, POINTS, is_invisible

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
