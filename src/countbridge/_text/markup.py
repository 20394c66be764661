"""HTML and XML tags, entities, fastText's labels and terminal colours: their removal and signs.

No parser is used, since corpora are seldom well formed. What is not plainly a tag stays as text.
"""

import html
import re
from collections.abc import Iterable, Iterator

BREAK = "\n\n"  # ends a line even where single newlines are joined

_LONGEST = 4_000_000  # characters in a tag, a comment or a script
_MARKUP = re.compile(
    r"""
      <(?:
        !--(?:.*?-->|.*(?P<open_comment>))
      | (?P<code>script|style)(?=[\s>])(?:.*?</(?P=code)\s*+>|.*(?P<open_code>))
      | !\[CDATA\[
      | (?:!doctype|\?[a-z])[^<>]*+>
      | /?(?P<name>[a-z_][\w:.-]*+)(?:\s*+/?|\s[^<>=]*+=(?:"[^"\n<]*+"|[^<>])*+)>
      )
    | \]\]>
    | &(?P<entity>\#?\w{1,32});
    | __label__[^\s<]*+
    | \x1b\[[\d;]*+(?P<colour>m)
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_BLOCKS = (
    *("article", "blockquote", "body", "caption", "dd", "div", "doc", "dt", "h1", "h2", "h3", "h4"),
    *("h5", "h6", "head", "header", "item", "li", "note", "option", "p", "para", "s", "section"),
    *("seg", "sentence", "td", "text", "th", "title", "tr"),
)
_GAPS = dict.fromkeys(("b", "em", "hi", "i", "strong", "sub", "sup", "u", "wbr"), "")
_GAPS |= dict.fromkeys(("br", "l", "lb"), "\n") | dict.fromkeys(_BLOCKS, BREAK)
_OPENING = re.compile(
    r"\s*+(?:<[!?][a-z-]|__label__|<(?P<name>[a-z][\w:]*+)[^<>]*+>)", re.IGNORECASE
)
# Each starts with a fixed string, which is quick to look for.
_SIGNS = {
    "<": re.compile(r"<(?:/[A-Za-z][\w:]{0,20}|br ?/?)>"),
    "&": re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#x?\w{2,6});"),
    "\x1b": re.compile(r"\x1b\[[\d;]{0,20}m"),
    "_": re.compile(r"__label__\w{0,20}"),
}
_CHARACTERS_PER_SIGN = 5000


def starts_with_markup(preview: str) -> bool:
    """Whether a file opens with a declaration, a label or a tag. `<Alice> hi` is only a chat."""
    if not (opening := _OPENING.match(preview)):
        return False
    name = (opening["name"] or "p").lower()
    return (
        name in _GAPS
        or "=" in opening[0]
        or f"</{name}>" in preview.lower()
        or bool(markup_in(preview))
    )


def markup_in(text: str) -> str | None:
    """An example of the markup at the start of this text, if it has more than a stray instance."""
    text = text[: 3 * _CHARACTERS_PER_SIGN]
    for mark, sign in _SIGNS.items():
        found = sign.findall(text) if mark in text else []
        if len(found) > len(text) // _CHARACTERS_PER_SIGN:
            return str(found[0])
    return None


def without_markup(pieces: Iterable[str]) -> Iterator[str]:
    """The text alone. A tag may run from one piece into the next."""
    carried = ""
    for piece in pieces:
        text = carried + piece
        cut = _finished(text)
        carried = text[cut:]
        yield _stripped(text[:cut])
    yield _stripped(carried)


def _finished(text: str) -> int:
    """How much of the text no later piece can turn into markup."""
    end, last_line = 0, text.rfind("\n")
    for match in _MARKUP.finditer(text):
        is_quote_open = match["name"] and match[0].count('"') % 2 and match.end() > last_line
        if match.end() == len(text) or is_quote_open:
            return match.start() if len(text) - match.start() < _LONGEST else len(text)
        end = match.end()
    opened, last_word = text.rfind("<", end), max(end, *map(text.rfind, " \n"))
    cut = opened if opened >= 0 else last_word
    return cut if len(text) - cut < _LONGEST else len(text)


def _stripped(text: str) -> str:
    kept, at = [], 0
    for match in _MARKUP.finditer(text):
        kept.append(text[at : match.start()])
        at = match.end()
        if match.lastgroup in ("open_comment", "open_code"):  # never closed, so the rest is text
            kept.append(" " + _stripped(re.sub(r"(?i)<(!--|script>?|style>?)", " ", match[0])))
        elif match["entity"]:
            kept.append(html.unescape(match[0]))
        elif not match["colour"]:
            kept.append(_GAPS.get((match["name"] or "").lower(), " "))
    return "".join([*kept, text[at:]])
