"""Removal of HTML and XML markup, fastText labels, ANSI colours and Gutenberg boilerplate.

Corpora are rarely well formed, and an HTML parser would drop the words in `a <b and c> d`. Anything
that is not clearly a tag is therefore kept as text.

`is_html_or_xml` says that a text is known to be HTML or XML. Other texts may still contain stray
tags. A *block* is a stretch of text that an element such as `<p>` or `<div>` sets apart.
"""

import html
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html.entities import html5
from itertools import chain

from countbridge._text.wrapping import PARAGRAPH_BREAK, rejoin_hyphenated_words

# How many characters of an unfinished tag, comment or script are buffered while awaiting its end.
_MAX_TAG_LENGTH = 4_000_000
_MAX_STRAY_TAG_LENGTH = 100_000  # in a text that is not known to be HTML or XML
_MAX_UNQUOTED_TAG_LENGTH = 1000  # for a tag with no quoted attribute value
# Only these attributes may omit their value. Otherwise `a <b and c> d` would match as a tag.
_BOOLEAN_ATTRIBUTES = (
    "allowfullscreen|alt|amp|async|autofocus|autoplay|checked|compact|controls|crossorigin|defer|"
    "disabled|download|hidden|ismap|itemscope|loop|multiple|muted|nomodule|noshade|novalidate|"
    r"nowrap|open|playsinline|readonly|required|selected|(?:aria|data|ng|v)-[\w-]++"
)
_TAG = re.compile(
    rf"""
      <(?:
        !--(?:.*?-->|.*(?P<unclosed_comment>))
      # If three plain words follow `<script>` or `<style>`, the text only mentions the tag.
      | (?P<code>script|style)(?:\s[^<>\n]*+)?>(?!(?:\ [a-z']++){{3}})
        (?:.*?</(?P=code)\s*+>|.*(?P<unclosed_code>))
      | teiHeader\b(?:.*?</teiHeader\s*+>|.*(?P<unclosed_header>))
      | !\[CDATA\[
      | !doctype(?:\s++(?:[\w:]++|"[^"<>]*+"|'[^'<>]*+')){{1,4}}\s*+>
      | \?[a-z][^<>]*\?>
      | (?P<closing>/)?(?P<name>[a-z_][\w:.-]*+)
        (?:\s*+(?:
            [\w:.@-]++\s*+=\s*+(?:
                "[^"<]*+"(?=[\s/>]|[\w-]++=)(?![^<>="]*+"\s*+[^\s=]*+>)
              | "[^<>\n]{{0,999}}"(?=>)  # WikiExtractor does not escape quotes in titles
              | '[^'<]*+'
              | [^\s"'<>]++
            )
          | (?:{_BOOLEAN_ATTRIBUTES})\b
        ))*+\s*+/?>
      )
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_CLOSING_TAG = re.compile(r"</([\w:.-]++)>")
_FASTTEXT_LABEL = re.compile(r"__label__[^\s<]*+")
_ANSI_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_ENTITY = re.compile(r"&(?:amp;)*(lt;br ?/?&gt;|#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{1,32};)")

_GUTENBERG_MARKER = re.compile(
    r"(?i)\*\*\* ?(START|END) OF TH\w+ [^*\n]{0,20}PROJECT GUTENBERG[^*]{0,300}?(\*\*\*|\n(?=\n))"
)
_MAX_MARKER_LENGTH = 400

_SENTENCE_ELEMENTS = {"s", "sent", "sentence"}
# Block elements that contain running text, in which a line break counts as a space.
_TEXT_ELEMENTS = _SENTENCE_ELEMENTS | {
    *("blockquote", "caption", "dd", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "head", "item"),
    *("l", "li", "note", "option", "p", "para", "seg", "td", "th", "title"),
}
# All other block elements.
_CONTAINER_ELEMENTS = {
    *("article", "body", "chapter", "corpus", "div", "doc", "header", "html", "pre", "section"),
    *("text", "tr"),
}
# These elements do not start a new block when they occur inside a sentence element.
_INLINE_IN_SENTENCES = {"head", "item", "l", "note", "seg", "title"}
# The text that replaces an element's start and end tags. Elements not listed here are "unknown".
_TAG_REPLACEMENTS = dict.fromkeys(("b", "em", "hi", "i", "strong", "sub", "sup", "u", "wbr"), "")
_TAG_REPLACEMENTS |= dict.fromkeys(("hr", "img", "ol", "table", "ul"), " ")
_TAG_REPLACEMENTS |= dict.fromkeys(_TEXT_ELEMENTS | _CONTAINER_ELEMENTS, PARAGRAPH_BREAK)
_TAG_REPLACEMENTS |= dict.fromkeys(("br", "l", "lb"), "\n")
_LEADING_TAG = re.compile(r"\s*+<(?:[!?][a-z-]|(?P<name>[a-z][\w:]*+)[^<>]*+>)", re.IGNORECASE)


class ElementStack:
    """Tracks the currently open block elements. Tolerates missing end tags."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self.in_running_text = False  # whether a line break here counts as a space

    def update(self, name: str, is_start_tag: bool) -> bool:
        """Process a start or end tag, and return whether it is a block boundary."""
        if name not in _TEXT_ELEMENTS and name not in _CONTAINER_ELEMENTS:
            return False
        stack = self._open
        if name in _INLINE_IN_SENTENCES and stack and stack[-1] in _SENTENCE_ELEMENTS:
            return False
        if name in stack:
            del stack[stack.index(name) :]
        if is_start_tag:
            stack.append(name)
        self.in_running_text = (
            bool(stack) and (stack[-1] in _TEXT_ELEMENTS or "html" in stack) and "pre" not in stack
        )
        return True


def starts_with_markup(preview: str) -> bool:
    """Return whether a file starts with a tag, or a declaration such as `<?xml ...?>`.

    A chat log that starts with `<Alice> hi` does not count.
    """
    if not (opening := _LEADING_TAG.match(preview)):
        return False
    name = (opening["name"] or "p").lower()  # a declaration has no name; accept it like `<p>`
    return name in _TAG_REPLACEMENTS or "=" in opening[0] or "</" in preview


def remove_markup(text: str, is_html_or_xml: bool, remove_tags: bool = True) -> str:
    """Remove tags, fastText labels and ANSI colours from a text, and decode its entities.

    Unless `is_html_or_xml` is set, an unknown tag with no end tag, such as `<unk>` or `<Alice>`, is
    kept as a word. Set `remove_tags=False` if the tags have already been removed.
    """
    if remove_tags and "<" in text:
        text = _remove_tags(text, _find_matches(_TAG, "<", text), is_html_or_xml, None)
    if is_html_or_xml:
        text = text.replace("]]>", " ")
    if "_" in text and "__label__" in text:  # the single-character search is a fast filter
        text = _FASTTEXT_LABEL.sub(" ", text)
    if "\x1b" in text:
        text = _ANSI_COLOUR.sub("", text)
    return (
        _ENTITY.sub(lambda entity: _decode_entity(entity[0], entity[1]), text)
        if "&" in text
        else text
    )


def remove_markup_streaming(
    pieces: Iterable[str], is_html_or_xml: bool, unwrap: bool = False
) -> Iterator[str]:
    """Remove markup from a stream of text, in which a tag may span several pieces.

    With `unwrap`, a line break inside an element such as `<p>` becomes a space.
    """
    remainder, elements = "", ElementStack() if unwrap else None
    for piece in chain(pieces, [None]):
        text = remainder + (piece or "")
        tags = list(_find_matches(_TAG, "<", text))
        cut = len(text) if piece is None else _safe_prefix_length(text, tags)
        if len(text) - cut > (_MAX_TAG_LENGTH if is_html_or_xml else _MAX_STRAY_TAG_LENGTH):
            cut = len(text)
        remainder, tags = text[cut:], [tag for tag in tags if tag.start() < cut]
        text = _remove_tags(text[:cut], tags, is_html_or_xml, elements)
        yield remove_markup(text, is_html_or_xml, remove_tags=False)


def is_gutenberg_book(preview: str) -> bool:
    """Return whether a text contains Project Gutenberg's START marker."""
    return "*" in preview and any(
        marker[1].upper() == "START" for marker in _find_matches(_GUTENBERG_MARKER, "***", preview)
    )


def strip_gutenberg_boilerplate(pieces: Iterable[str]) -> Iterator[str]:
    """Yield the text between Project Gutenberg's START and END markers.

    Newlines outside the markers are kept, so that line numbers stay correct.
    """
    remainder, is_inside = "", False
    for piece in chain(pieces, [None]):
        text, position = remainder + (piece or ""), 0
        cut = len(text) - (0 if piece is None else _MAX_MARKER_LENGTH)
        for marker in _find_matches(_GUTENBERG_MARKER, "***", text):
            if marker.start() < cut:
                drop_from = marker.start() if is_inside else position
                yield text[position:drop_from] + "\n" * text.count("\n", drop_from, marker.end())
                position, is_inside = marker.end(), marker[1].upper() == "START"
        cut = max(cut, position)
        yield text[position:cut] if is_inside else "\n" * text.count("\n", position, cut)
        remainder = text[cut:]


def _safe_prefix_length(text: str, tags: list[re.Match[str]]) -> int:
    """Return the length of the prefix that can be processed without seeing the next piece.

    The text after that prefix may be the start of a tag, a fastText label or an entity.
    """
    if (end := tags[-1].end() if tags else 0) == len(text):
        return tags[-1].start() if tags else 0
    tag_start = text.rfind("<", end)
    partial_tag = text[tag_start : tag_start + _MAX_UNQUOTED_TAG_LENGTH]
    if tag_start >= 0 and (
        len(partial_tag) < _MAX_UNQUOTED_TAG_LENGTH or re.match("<[^>]*=[\"']", partial_tag)
    ):
        text = text[:tag_start]
    last_space = text.rfind(" ", end)
    if last_space > end and text.endswith("&lt;br", end, last_space):
        last_space -= len("&lt;br")
    return max(end, last_space, text.rfind("\n", max(end, len(text) - _MAX_UNQUOTED_TAG_LENGTH)))


def _remove_tags(
    text: str, tags: Iterable[re.Match[str]], is_html_or_xml: bool, elements: ElementStack | None
) -> str:
    """Replace each tag with nothing, a space or a line break, depending on its element.

    If `elements` is given, also join the lines inside elements of running text.
    """
    end_tag_names = (
        set() if is_html_or_xml else {match[1] for match in _find_matches(_CLOSING_TAG, "<", text)}
    )
    parts: list[str] = []
    end = block_start = 0  # the current block consists of parts[block_start:]
    for tag in tags:
        parts.append(text[end : tag.start()])
        end, name = tag.end(), tag["name"] or ""
        if tag.lastgroup in ("unclosed_comment", "unclosed_code", "unclosed_header"):
            # The element is never closed, so treat everything after its start tag as text.
            content = re.sub(r"(?i)<(!--|(script|style|teiHeader)\b[^<>\n]*>?)", " ", tag[0])
            replacement = " " + _remove_tags(
                content, _find_matches(_TAG, "<", content), is_html_or_xml, None
            )
        elif (known_replacement := _TAG_REPLACEMENTS.get(name.lower())) is None:  # unknown element
            is_word = not (is_html_or_xml or name in end_tag_names) and tag[0] == f"<{name}>"
            replacement = tag[0] if is_word else " "
        elif elements and (replacement := known_replacement):  # the tag may end a block
            was_in_running_text = elements.in_running_text
            is_start_tag = not (tag["closing"] or tag[0][-2] == "/")
            if elements.update(name.lower(), is_start_tag) or name.lower() == "br":
                if was_in_running_text:
                    parts[block_start:] = [_unwrap("".join(parts[block_start:]))]
                block_start = len(parts) + 1
        else:
            replacement = known_replacement
        parts.append(replacement)
    parts.append(text[end:])
    if elements and elements.in_running_text:
        parts[block_start:] = [_unwrap("".join(parts[block_start:]))]
    return "".join(parts)


def _unwrap(text: str) -> str:
    return rejoin_hyphenated_words(text).replace("\n", " ") if "\n" in text else text


@lru_cache(4096)
def _decode_entity(entity: str, name: str) -> str:
    if name.startswith("lt;br"):  # web feeds contain escaped <br> tags
        return "\n"
    is_known = name.startswith("#") or name in html5
    return html.unescape(f"&{name}") if is_known else entity.replace("&amp;", "&")


def _find_matches(pattern: re.Pattern[str], prefix: str, text: str) -> Iterator[re.Match[str]]:
    """Yield the matches of a pattern that starts with `prefix`.

    This gives the same matches as `finditer`. It skips the text between matches with `str.find`,
    which is ten times faster.
    """
    position = text.find(prefix)
    while position >= 0:
        if match := pattern.match(text, position):
            yield match
        position = text.find(prefix, match.end() if match else position + 1)
