"""Detection and unwrapping of hard-wrapped text, including words hyphenated at line ends."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import compress, islice, pairwise, repeat

from countbridge._io.cells import is_majority
from countbridge._text.characters import HYPHENS, normalize_word

# In unwrapping, a paragraph break becomes one newline, whereas a single line break becomes a space.
PARAGRAPH_BREAK = "\n\n"
_SOFT_HYPHEN = "\xad"
LINE_END_HYPHENS = (*HYPHENS, _SOFT_HYPHEN)
# An invisible placeholder for a hyphen that splits a word at a line end. `resolve_word_breaks`
# replaces it once the corpus counts are known.
WORD_BREAK = "\u206f"

_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
# Each kind of hyphen has its own pattern, because a search is much faster if the pattern starts
# with a literal character.
_BROKEN_WORD_PATTERNS = {
    hyphen: re.compile(hyphen + r"[^\S\n]{0,9}\n[^\S\n]{0,99}(?=\w)") for hyphen in LINE_END_HYPHENS
}
# A preview is the start of a file. A long one may stop mid-line, so its last line is ignored.
_LONG_PREVIEW_CHARACTERS = 2000
_MIN_LINES = 3
_NEARLY_ALL, _CLEAR_MAJORITY, _FEW = 0.9, 0.6, 0.1  # fractions of the lines
_FINAL_PUNCTUATION, _CLOSING_PUNCTUATION = tuple(".!?…।"), "\"'”’»)"
_SENTENCE_END = re.compile(r"[.!?…।](?<=[^\s.]{3}.)[\"'”’»)]*+\s")  # excludes `Mr.` and `U.S.`
_WRAP_WIDTHS = range(30, 131)
# A line is full if the next word would not fit on it, and nearly full if that word would fit with
# at most this many characters to spare. The slack allows for typeset lines, which have equal widths
# but unequal numbers of characters.
_WRAP_SLACK = 10


def is_hard_wrapped(preview: str) -> bool:
    """Return whether most lines end only because the next word would not have fitted."""
    lines = (
        preview.split("\n")[:-1] if len(preview) > _LONG_PREVIEW_CHARACTERS else preview.split("\n")
    )
    lengths = sorted(filter(None, map(len, lines)))
    width = lengths[int(0.95 * len(lengths))] if lengths else 0
    if width not in _WRAP_WIDTHS:
        return False
    lines = list(map(str.rstrip, lines))
    # An inner line is any line of a paragraph except the last.
    is_inner = list(map(all, pairwise(lines)))
    inner_lines = list(compress(lines, is_inner))
    n_inner = len(inner_lines)
    if n_inner < _MIN_LINES:
        return False
    next_words = [line.split(None, 1)[0] for line in compress(lines[1:], is_inner)]
    ends_sentence = [
        line[-9:].rstrip(_CLOSING_PUNCTUATION).endswith(_FINAL_PUNCTUATION) for line in inner_lines
    ]
    if is_majority(ends_sentence) or sum(map(str.istitle, next_words)) >= _NEARLY_ALL * n_inner:
        return False
    spare_widths = [
        width - len(line) - len(word) for line, word in zip(inner_lines, next_words, strict=True)
    ]
    # Lines with a fixed number of words also have similar lengths, but are not wrapped. To detect
    # them, count the lines that have the most common number of spaces.
    space_counts = Counter(map(str.count, inner_lines, repeat(" ")))
    [(modal_n_spaces, n_lines_at_mode)] = space_counts.most_common(1)
    has_many_sentences = any(islice(_SENTENCE_END.finditer(preview), int(_FEW * n_inner), None))
    if has_many_sentences and n_lines_at_mode < _NEARLY_ALL * n_inner:
        is_nearly_full = [
            spare <= _WRAP_SLACK
            for spare, is_end in zip(spare_widths, ends_sentence, strict=True)
            if not is_end
        ]
        return sum(is_nearly_full) > _CLEAR_MAJORITY * len(is_nearly_full)
    # The text has little sentence punctuation, or a nearly constant number of words per line, so
    # require stronger evidence. Nearly all lines must be completely full. In addition, either the
    # number of words per line must vary, or most paragraphs must end with a shorter line.
    last_lines = (line for line, next_line in pairwise(lines) if line and not next_line)
    last_lines_are_short = is_majority(line.count(" ") < modal_n_spaces - 1 for line in last_lines)
    lines_are_full = sum(spare <= 0 for spare in spare_widths) >= _NEARLY_ALL * n_inner
    return lines_are_full and (last_lines_are_short or n_lines_at_mode <= _CLEAR_MAJORITY * n_inner)


def join_wrapped_lines(text: str) -> str:
    """Replace each single line break with a space, and each blank line with one line break."""
    return "\n".join([part.replace("\n", " ") for part in _BLANK_LINE.split(text)])


def rejoin_hyphenated_words(text: str) -> str:
    """Rejoin the words that are hyphenated across a line break."""
    for hyphen, pattern in _BROKEN_WORD_PATTERNS.items():
        text = pattern.sub(_replace_line_end_hyphen, text) if hyphen in text else text
    return text


def _replace_line_end_hyphen(match: re.Match[str]) -> str:
    """Remove the line break after a hyphen.

    If it is unclear whether the hyphen belongs to the word, the hyphen becomes WORD_BREAK.
    """
    before, after = match.string[match.start() - 1 : match.start()], match.string[match.end()]
    if not before or unicodedata.category(before)[0] not in "LMN":
        return match[0]
    is_compound = before.isdigit() or after.isdigit() or (before.islower() and after.isupper())
    hyphen = match[0][0]
    return hyphen if is_compound or hyphen == _SOFT_HYPHEN else WORD_BREAK


def normalize_broken_word(word: str) -> str:
    """Normalise a word with `normalize_word`, preserving each WORD_BREAK."""
    if WORD_BREAK not in word:
        return normalize_word(word)
    return WORD_BREAK.join(map(normalize_word, filter(None, word.split(WORD_BREAK))))


def resolve_word_breaks(words: Iterable[str], count: Callable[[str], int]) -> list[str]:
    """Return each broken word in closed form (`government`) or hyphenated form (`well-known`).

    A broken word is one that contains WORD_BREAK. It takes the form with the higher `count` in the
    corpus.

    Ties all go the same way, closed or hyphenated, by a majority vote. Every broken word votes for
    its more frequent form. If its two counts are equal, it votes for the hyphenated form when any
    of its parts occurs in the corpus, and otherwise for the closed form.
    """
    split_words = [word.split(WORD_BREAK) for word in words]
    forms = [(normalize_word("".join(parts)), "-".join(parts)) for parts in split_words]
    margins = [count(closed) - count(hyphenated) for closed, hyphenated in forms]
    is_usually_closed = is_majority(
        margin > 0 if margin else not any(map(count, parts))
        for margin, parts in zip(margins, split_words, strict=True)
    )
    return [
        closed if (margin > 0 if margin else is_usually_closed) else hyphenated
        for margin, (closed, hyphenated) in zip(margins, forms, strict=True)
    ]
