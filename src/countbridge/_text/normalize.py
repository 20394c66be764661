"""The default tokeniser's view of characters and words."""

import unicodedata

APOSTROPHES = "'\u2019\u02bc"
HYPHENS = "-\u2010\u2011"
_PLAIN_JOINERS = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | dict.fromkeys(HYPHENS, "-"))


def normalize_word(word: str) -> str:
    """NFC and lower case, with one kind of apostrophe and one of hyphen."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word.lower()).translate(_PLAIN_JOINERS)
