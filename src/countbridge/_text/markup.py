"""Removes HTML and XML tags, entities, fastText's labels and terminal colours.

No parser is used, since corpora are seldom well formed. What is not plainly a tag stays as text.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from html.entities import html5

BREAK = "\n\n"  # ends a line even where single newlines are joined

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
      | !\[CDATA\[
      | !doctype(?:\s++(?:[\w:]++|"[^"<>]*+"|'[^'<>]*+')){{1,4}}\s*+>
      | \?[a-z][^<>]*\?>
      | /?(?P<name>[a-z_][\w:.-]*+)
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

_BLOCKS = (
    *("article", "blockquote", "body", "caption", "dd", "div", "doc", "dt", "h1", "h2", "h3", "h4"),
    *("h5", "h6", "head", "header", "item", "li", "note", "option", "p", "para", "s", "section"),
    *("seg", "sentence", "td", "text", "th", "title", "tr"),
)
_GAPS = dict.fromkeys(("b", "em", "hi", "i", "strong", "sub", "sup", "u", "wbr"), "")
_GAPS |= dict.fromkeys(("hr", "html", "img", "ol", "table", "ul"), " ")
_GAPS |= dict.fromkeys(("br", "l", "lb"), "\n") | dict.fromkeys(_BLOCKS, BREAK)
_OPENING = re.compile(r"\s*+<(?:[!?][a-z-]|(?P<name>[a-z][\w:]*+)[^<>]*+>)", re.IGNORECASE)


def starts_with_markup(preview: str) -> bool:
    """Whether a file opens with a declaration or a tag. `<Alice> hi` is only a chat."""
    if not (opening := _OPENING.match(preview)):
        return False
    name = (opening["name"] or "p").lower()
    return name in _GAPS or "=" in opening[0] or "</" in preview


def without_markup(text: str, is_marked_up: bool) -> str:
    """The text alone. Unless it `is_marked_up`, a lone `<unk>` or `<Alice>` is a word."""
    if "<" in text:
        text = _without_tags(text, is_marked_up)
    if is_marked_up:
        text = text.replace("]]>", " ")
    if "_" in text and "__label__" in text:  # one character is the quickest to look for
        text = _LABEL.sub(" ", text)
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return _replaced(_ENTITY, "&", _character, text) if "&" in text else text


def pieces_without_markup(pieces: Iterable[str], is_marked_up: bool) -> Iterator[str]:
    """The same for a long text. A tag may run from one piece into the next."""
    carried = ""
    for piece in pieces:
        text = carried + piece
        cut = _finished(text)
        if len(text) - cut > (_LONGEST if is_marked_up else _LONGEST_IN_PROSE):
            cut = len(text)
        carried = text[cut:]
        yield without_markup(text[:cut], is_marked_up)
    yield without_markup(carried, is_marked_up)


def _finished(text: str) -> int:
    """How much of the text no later piece can turn into markup."""
    end = 0
    for match in _matches(_TAG, "<", text):
        if match.end() == len(text):
            return match.start()
        end = match.end()
    opened = text.rfind("<", end)
    start = text[opened : opened + _LONGEST_UNQUOTED]
    if opened >= 0 and (len(start) < _LONGEST_UNQUOTED or re.match("<[^>]*=[\"']", start)):
        text = text[:opened]
    space = text.rfind(" ", end)
    if space > end and text.endswith("&lt;br", end, space):
        space -= len("&lt;br")
    return max(end, space, text.rfind("\n", max(end, len(text) - _LONGEST_UNQUOTED)))


def _without_tags(text: str, is_marked_up: bool) -> str:
    closed = set() if is_marked_up else {match[1] for match in _matches(_CLOSING, "<", text)}

    def gap(match: re.Match[str]) -> str:
        if match.lastgroup in ("open_comment", "open_code"):  # never closed, so the rest is text
            rest = re.sub(r"(?i)<(!--|(script|style)\b[^<>\n]*>)", " ", match[0])
            return " " + _without_tags(rest, is_marked_up)
        name = match["name"] or ""
        is_word = match[0] == f"<{name}>" and not (is_marked_up or name in closed)
        return _GAPS.get(name.lower(), match[0] if is_word else " ")

    return _replaced(_TAG, "<", gap, text)


def _character(entity: re.Match[str]) -> str:
    if entity[1].startswith("lt;br"):  # as feeds hold a line break
        return "\n"
    is_known = entity[1].startswith("#") or entity[1] in html5
    return html.unescape(f"&{entity[1]}") if is_known else entity[0].replace("&amp;", "&")


def _matches(pattern: re.Pattern[str], mark: str, text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, for a pattern that starts with `mark`. `find` skips text ten times as fast."""
    at = text.find(mark)
    while at >= 0:
        if match := pattern.match(text, at):
            yield match
        at = text.find(mark, match.end() if match else at + 1)


def _replaced(
    pattern: re.Pattern[str], mark: str, replacement: Callable[[re.Match[str]], str], text: str
) -> str:
    parts: list[str] = []
    end = 0
    for match in _matches(pattern, mark, text):
        parts += text[end : match.start()], replacement(match)
        end = match.end()
    return "".join([*parts, text[end:]])
