"""Removes HTML and XML tags, entities, fastText's labels, terminal colours and front matter.

Corpora are seldom well formed, and an HTML parser would drop the words of `a <b and c> d`. So what
is not plainly a tag stays as text.
"""

import html
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html.entities import html5
from itertools import chain

from countbridge._text.wrapping import BREAK, with_words_rejoined

_LONGEST = 4_000_000  # characters in a tag, a comment or a script
_LONGEST_IN_PROSE = 100_000
_LONGEST_UNQUOTED = 1000
# An attribute needs a value, or else `a <b and c> d` would lose its words. HTML has exceptions.
_FLAGS = (
    "allowfullscreen|alt|amp|async|autofocus|autoplay|checked|compact|controls|crossorigin|defer|"
    "disabled|download|hidden|ismap|itemscope|loop|multiple|muted|nomodule|noshade|novalidate|"
    r"nowrap|open|playsinline|readonly|required|selected|(?:aria|data|ng|v)-[\w-]++"
)
_TAG = re.compile(
    rf"""
      <(?:
        !--(?:.*?-->|.*(?P<open_comment>))
      | (?P<code>script|style)(?:\s[^<>\n]*+)?>(?!(?:\ [a-z']++){{3}})  # and not a mention in prose
        (?:.*?</(?P=code)\s*+>|.*(?P<open_code>))
      | teiHeader\b(?:.*?</teiHeader\s*+>|.*(?P<open_header>))
      | !\[CDATA\[
      | !doctype(?:\s++(?:[\w:]++|"[^"<>]*+"|'[^'<>]*+')){{1,4}}\s*+>
      | \?[a-z][^<>]*\?>
      | (?P<closing>/)?(?P<name>[a-z_][\w:.-]*+)
        (?:\s*+(?:
            [\w:.@-]++\s*+=\s*+(?:
                "[^"<]*+"(?=[\s/>]|[\w-]++=)(?![^<>="]*+"\s*+[^\s=]*+>)
              | "[^<>\n]{{0,999}}"(?=>)  # WikiExtractor leaves quotes within titles
              | '[^'<]*+'
              | [^\s"'<>]++
            )
          | (?:{_FLAGS})\b
        ))*+\s*+/?>
      )
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_CLOSING = re.compile(r"</([\w:.-]++)>")
_LABEL = re.compile(r"__label__[^\s<]*+")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_ENTITY = re.compile(r"&(?:amp;)*(lt;br ?/?&gt;|#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{1,32};)")

_GUTENBERG = re.compile(
    r"(?i)\*\*\* ?(START|END) OF TH\w+ [^*\n]{0,20}PROJECT GUTENBERG[^*]{0,300}?(\*\*\*|\n(?=\n))"
)
_LONGEST_MARKER = 400

_SENTENCES = {"s", "sent", "sentence"}
# Elements of running text, within which a line break is white space
_FLOWING = _SENTENCES | {
    *("blockquote", "caption", "dd", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "head", "item"),
    *("l", "li", "note", "option", "p", "para", "seg", "td", "th", "title"),
}
_CONTAINERS = {
    *("article", "body", "chapter", "corpus", "div", "doc", "header", "html", "pre", "section"),
    *("text", "tr"),
}
_WITHIN_SENTENCES = {"head", "item", "l", "note", "seg", "title"}  # smaller than an open sentence
_GAPS = dict.fromkeys(("b", "em", "hi", "i", "strong", "sub", "sup", "u", "wbr"), "")
_GAPS |= dict.fromkeys(("hr", "img", "ol", "table", "ul"), " ")
_GAPS |= dict.fromkeys(_FLOWING | _CONTAINERS, BREAK) | dict.fromkeys(("br", "l", "lb"), "\n")
_OPENING = re.compile(r"\s*+<(?:[!?][a-z-]|(?P<name>[a-z][\w:]*+)[^<>]*+>)", re.IGNORECASE)


class Elements:
    """The block elements that are open at a place in a file. End tags may be missing."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self.is_flowing = False  # whether a line break here is white space

    def enter(self, name: str, opens: bool) -> bool:
        """Follow a tag, and return whether it starts or ends a block."""
        if name not in _FLOWING and name not in _CONTAINERS:
            return False
        stack = self._open
        if name in _WITHIN_SENTENCES and stack and stack[-1] in _SENTENCES:
            return False
        if name in stack:
            del stack[stack.index(name) :]
        if opens:
            stack.append(name)
        self.is_flowing = (
            bool(stack) and (stack[-1] in _FLOWING or "html" in stack) and "pre" not in stack
        )
        return True


def starts_with_markup(preview: str) -> bool:
    """Whether a file opens with a declaration or a tag. `<Alice> hi` is only a chat."""
    if not (opening := _OPENING.match(preview)):
        return False
    name = (opening["name"] or "p").lower()
    return name in _GAPS or "=" in opening[0] or "</" in preview


def without_markup(text: str, is_marked_up: bool, has_tags: bool = True) -> str:
    """The text alone. Unless it `is_marked_up`, a lone `<unk>` or `<Alice>` is a word."""
    if has_tags and "<" in text:
        text = _without_tags(text, _matches(_TAG, "<", text), is_marked_up, None)
    if is_marked_up:
        text = text.replace("]]>", " ")
    if "_" in text and "__label__" in text:  # one character is the quickest to look for
        text = _LABEL.sub(" ", text)
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return (
        _ENTITY.sub(lambda entity: _character(entity[0], entity[1]), text) if "&" in text else text
    )


def pieces_without_markup(
    pieces: Iterable[str], is_marked_up: bool, unwraps: bool = False
) -> Iterator[str]:
    """The same for a long text, in which a tag may run from one piece into the next.

    If it `unwraps`, a line break within an element such as `<p>` becomes a space.
    """
    carried, elements = "", Elements() if unwraps else None
    for piece in chain(pieces, [None]):
        text = carried + (piece or "")
        tags = list(_matches(_TAG, "<", text))
        cut = len(text) if piece is None else _finished(text, tags)
        if len(text) - cut > (_LONGEST if is_marked_up else _LONGEST_IN_PROSE):
            cut = len(text)
        carried, tags = text[cut:], [tag for tag in tags if tag.start() < cut]
        text = _without_tags(text[:cut], tags, is_marked_up, elements)
        yield without_markup(text, is_marked_up, has_tags=False)


def is_gutenberg_book(preview: str) -> bool:
    """Whether a text has the line with which Project Gutenberg starts a book."""
    return "*" in preview and any(
        marker[1].upper() == "START" for marker in _matches(_GUTENBERG, "***", preview)
    )


def gutenberg_text(pieces: Iterable[str]) -> Iterator[str]:
    """The text between each START line and its END line. All else leaves only its line ends."""
    carried, is_inside = "", False
    for piece in chain(pieces, [None]):
        text, end = carried + (piece or ""), 0
        cut = len(text) - (0 if piece is None else _LONGEST_MARKER)
        for marker in _matches(_GUTENBERG, "***", text):
            if marker.start() < cut:
                kept = marker.start() if is_inside else end
                yield text[end:kept] + "\n" * text.count("\n", kept, marker.end())
                end, is_inside = marker.end(), marker[1].upper() == "START"
        cut = max(cut, end)
        yield text[end:cut] if is_inside else "\n" * text.count("\n", end, cut)
        carried = text[cut:]


def _finished(text: str, tags: list[re.Match[str]]) -> int:
    """How much of the text no later piece can turn into markup."""
    if (end := tags[-1].end() if tags else 0) == len(text):
        return tags[-1].start() if tags else 0
    opened = text.rfind("<", end)
    start = text[opened : opened + _LONGEST_UNQUOTED]
    if opened >= 0 and (len(start) < _LONGEST_UNQUOTED or re.match("<[^>]*=[\"']", start)):
        text = text[:opened]
    space = text.rfind(" ", end)
    if space > end and text.endswith("&lt;br", end, space):
        space -= len("&lt;br")
    return max(end, space, text.rfind("\n", max(end, len(text) - _LONGEST_UNQUOTED)))


def _without_tags(
    text: str, tags: Iterable[re.Match[str]], is_marked_up: bool, elements: Elements | None
) -> str:
    closed = set() if is_marked_up else {match[1] for match in _matches(_CLOSING, "<", text)}
    parts: list[str] = []
    end = block = 0  # `block` is the first of the parts that belong to the open element
    for tag in tags:
        parts.append(text[end : tag.start()])
        end, name = tag.end(), tag["name"] or ""
        if tag.lastgroup in ("open_comment", "open_code", "open_header"):  # so the rest is text
            rest = re.sub(r"(?i)<(!--|(script|style|teiHeader)\b[^<>\n]*>?)", " ", tag[0])
            gap = " " + _without_tags(rest, _matches(_TAG, "<", rest), is_marked_up, None)
        elif (known := _GAPS.get(name.lower())) is None:
            is_word = not (is_marked_up or name in closed) and tag[0] == f"<{name}>"
            gap = tag[0] if is_word else " "
        elif elements and (gap := known):
            was_flowing, opens = elements.is_flowing, not (tag["closing"] or tag[0][-2] == "/")
            if elements.enter(name.lower(), opens) or name.lower() == "br":
                if was_flowing:
                    parts[block:] = [_unwrapped("".join(parts[block:]))]
                block = len(parts) + 1
        else:
            gap = known
        parts.append(gap)
    parts.append(text[end:])
    if elements and elements.is_flowing:
        parts[block:] = [_unwrapped("".join(parts[block:]))]
    return "".join(parts)


def _unwrapped(text: str) -> str:
    return with_words_rejoined(text).replace("\n", " ") if "\n" in text else text


@lru_cache(4096)
def _character(entity: str, name: str) -> str:
    if name.startswith("lt;br"):  # as feeds hold a line break
        return "\n"
    is_known = name.startswith("#") or name in html5
    return html.unescape(f"&{name}") if is_known else entity.replace("&amp;", "&")


def _matches(pattern: re.Pattern[str], mark: str, text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, for a pattern that starts with `mark`. `find` skips text ten times as fast."""
    at = text.find(mark)
    while at >= 0:
        if match := pattern.match(text, at):
            yield match
        at = text.find(mark, match.end() if match else at + 1)
