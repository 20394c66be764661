"""Hard-wrapped text: detects it, joins its lines, and rejoins the words that its hyphens break."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import compress, islice, pairwise, repeat

from countbridge._io.cells import mostly
from countbridge._text.characters import HYPHENS, normalize_word

BREAK = "\n\n"  # ends a line even where single newlines are joined
LINE_END_HYPHENS = (*HYPHENS, "\xad")
# Marks a line-end hyphen within a word, until `dehyphenated` has seen the corpus. It is invisible.
WORD_BREAK = "\u206f"

_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_BROKEN_WORDS = {  # one for each hyphen, since a fixed first character is much quicker to find
    hyphen: re.compile(hyphen + r"[^\S\n]{0,9}\n[^\S\n]{0,99}(?=\w)") for hyphen in LINE_END_HYPHENS
}
_SHORT_PREVIEW = 2000  # characters; a longer one may end within a line
_MIN_LINES = 3
_MOST, _MANY, _FEW = 0.9, 0.6, 0.1  # shares of the lines
_STOPS, _CLOSERS = tuple(".!?…।"), "\"'”’»)"
_SENTENCE_END = re.compile(r"[.!?…।](?<=[^\s.]{3}.)[\"'”’»)]*+\s")  # and not `Mr.` or `U.S.`
_WRAP_WIDTHS = range(30, 131)
_WRAP_SLACK = 10  # characters; a printer's lines are equal in inches, and not in letters


def is_wrapped(preview: str) -> bool:
    """Whether most lines end only because the next word would not have fitted."""
    lines = preview.split("\n")[:-1] if len(preview) > _SHORT_PREVIEW else preview.split("\n")
    lengths = sorted(filter(None, map(len, lines)))
    width = lengths[int(0.95 * len(lengths))] if lengths else 0
    if width not in _WRAP_WIDTHS:
        return False
    stripped = list(map(str.rstrip, lines))
    is_broken = list(map(all, pairwise(stripped)))
    broken = list(compress(stripped, is_broken))
    if len(broken) < _MIN_LINES:
        return False
    next_words = [line.split(None, 1)[0] for line in compress(stripped[1:], is_broken)]
    ends = [line[-9:].rstrip(_CLOSERS).endswith(_STOPS) for line in broken]
    if mostly(ends) or sum(map(str.istitle, next_words)) >= _MOST * len(broken):
        return False
    room = [width - len(line) - len(word) for line, word in zip(broken, next_words, strict=True)]
    # Lines of equally many words are about equally long too, and are not wrapped.
    [(usual, count)] = Counter(map(str.count, broken, repeat(" "))).most_common(1)
    sentences = islice(_SENTENCE_END.finditer(preview), int(_FEW * len(broken)), None)
    if any(sentences) and count < _MOST * len(broken):
        within = [
            each <= _WRAP_SLACK for each, is_end in zip(room, ends, strict=True) if not is_end
        ]
        return sum(within) > _MANY * len(within)
    # With no sentences to go by, the fit must be exact. A paragraph's last line has fewer words.
    last_lines = (line for line, following in pairwise(stripped) if line and not following)
    is_shorter = mostly(line.count(" ") < usual - 1 for line in last_lines)
    is_full = sum(each <= 0 for each in room) >= _MOST * len(room)
    return is_full and (is_shorter or count <= _MANY * len(room))


def with_lines_joined(text: str) -> str:
    """Turn each single line break into a space. A blank line still ends a paragraph."""
    return "\n".join([part.replace("\n", " ") for part in _BLANK_LINE.split(text)])


def with_words_rejoined(text: str) -> str:
    """Join the halves of each word that a hyphen breaks at a line's end."""
    for hyphen, broken in _BROKEN_WORDS.items():
        text = broken.sub(_joint, text) if hyphen in text else text
    return text


def _joint(match: re.Match[str]) -> str:
    before, after = match.string[match.start() - 1 : match.start()], match.string[match.end()]
    if not before or unicodedata.category(before)[0] not in "LMN":
        return match[0]
    is_compound = before.isdigit() or after.isdigit() or (before.islower() and after.isupper())
    return match[0][0] if is_compound or match[0][0] == "\xad" else WORD_BREAK


def normalize_broken_word(word: str) -> str:
    """Like `normalize_word`, but keeping each WORD_BREAK."""
    if WORD_BREAK not in word:
        return normalize_word(word)
    return WORD_BREAK.join(map(normalize_word, filter(None, word.split(WORD_BREAK))))


def dehyphenated(words: Iterable[str], count: Callable[[str], int]) -> list[str]:
    """Spell each word without its WORD_BREAK: solid like `government`, or like `well-known`.

    A word takes the spelling that has the higher `count` in the corpus. If neither has, it follows
    the majority of the broken words, among which it counts as hyphenated if a half is a word.
    """
    halves = [word.split(WORD_BREAK) for word in words]
    forms = [(normalize_word("".join(each)), "-".join(each)) for each in halves]
    leads = [count(solid) - count(hyphenated) for solid, hyphenated in forms]
    is_usually_solid = mostly(
        lead > 0 if lead else not any(map(count, each))
        for lead, each in zip(leads, halves, strict=True)
    )
    return [
        solid if (lead > 0 if lead else is_usually_solid) else hyphenated
        for lead, (solid, hyphenated) in zip(leads, forms, strict=True)
    ]
