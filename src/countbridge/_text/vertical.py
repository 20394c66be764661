"""Vertical text (as in ukWaC) and CoNLL-U: one token per line, with annotations in columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from countbridge._errors import CountbridgeError
from countbridge._text.markup import ElementStack, remove_markup
from countbridge._text.spec import text_option
from countbridge._text.wrapping import PARAGRAPH_BREAK

_TAG = re.compile(r"\s*+<[/?!]?[A-Za-z_-][^\t]*>\s*+")
_QUOTED_VALUE = re.compile(r'="[^"]*+"')
_TEXT_BETWEEN_TAGS = re.compile(r">\s*+[^<>]++<")
_STRUCTURAL_TAG = re.compile(r"\s*+</?(s|p|text|doc|corpus|sentence)[\s>]")
_ROW = re.compile(r"\S++(\t.*| *+)")
_CONLLU_ROW = re.compile(r"\d++(?:[-.]\d++)?\t(?:[^\t]++\t){5}(?:\d++|_)(?:\t[^\t]++){3}")
# Matches a comment, a multiword range (`1-2`) or an empty node (`1.1`).
_CONLLU_NON_WORD = re.compile(r"#|\d++[-.]\d++\s")
_TAG_NAME = re.compile(r"<(/?)([A-Za-z_][\w:.-]*+)[^<>]*+(?:(?<=/)>())?")
# These elements never end a sentence, even in a file without sentence tags.
_INLINE_ELEMENTS = {
    "c",
    "em",
    "entity",
    "g",
    "hi",
    "lb",
    "mw",
    "mwe",
    "name",
    "ne",
    "pb",
    "pc",
    "phr",
    "w",
}
_GLUE_TAG = "<g/>"  # Sketch Engine's tag for "no space here"; it produces no token and no break
# A layout is detected if at least this fraction of the lines fit it.
_MIN_MATCHING_FRACTION = 0.9
_MAX_COLUMNS = 15  # a line with more columns is assumed to be prose


def is_conllu(lines: list[str]) -> bool:
    """Return whether most non-comment lines are CoNLL-U rows."""
    rows = [line for line in lines[:200] if line.strip() and not line.startswith("#")]
    return _fraction_true(bool(_CONLLU_ROW.match(row)) for row in rows) > 0.5


def is_vertical(lines: list[str]) -> bool:
    """Return whether the lines are vertical text.

    At least one XML tag such as <s> must be alone on its line. Most lines without XML tags must
    hold one token, optionally with annotations.
    """
    if not any(_STRUCTURAL_TAG.match(line) and _is_xml_tag(line) for line in lines):
        return False
    rows = _content_rows(lines)
    n_token_rows = sum(
        bool(_ROW.fullmatch(row)) and not _has_text_between_tags(row) for row in rows
    )
    return n_token_rows >= _MIN_MATCHING_FRACTION * len(rows) or has_pos_column(lines)


def has_pos_column(lines: list[str]) -> bool:
    """Return whether the lines have a column of upper-case POS tags, as in `cats NNS`."""
    rows = [row for row in _content_rows(lines) if row[:2] != "# "]
    words, *annotation_columns = _split_columns(rows) or [()]
    is_pos_column = [
        _fraction_true(map(str.isupper, column)) > 0.5
        and _fraction_true(cell == cell.upper() for cell in column) >= _MIN_MATCHING_FRACTION
        for column in annotation_columns
    ]
    if len(words) == 1:  # a single row could be a sentence that ends in an acronym
        return len(is_pos_column) > 1 and all(is_pos_column) and not words[0].isupper()
    # Wide rows with only one upper-case column could be sentences of equal length, each with an
    # acronym in the same position.
    min_pos_columns = 2 if len(annotation_columns) > 4 else 1
    return sum(is_pos_column) >= min_pos_columns and _fraction_true(map(str.isupper, words)) <= 0.5


def looks_like_tagger_output(lines: list[str]) -> bool:
    """Return whether the lines have two to four tab-separated columns, like a tagger's output."""
    rows = _content_rows(lines)
    is_tabbed = all("\t" in row and " " not in row for row in rows[:-1] or rows)
    return is_tabbed and 1 < len(_split_columns(rows)) < 5


def conllu_text(name: str, batches: Iterable[list[str]], column: int) -> Iterator[str]:
    """Yield the syntactic words of a CoNLL-U file as running text.

    Comments, multiword ranges and empty nodes are replaced by `<g/>`, which produces no text.
    Dropping those lines instead would make the line numbers in errors wrong.
    """
    is_non_word = _CONLLU_NON_WORD.match
    word_batches = (
        [_GLUE_TAG if is_non_word(line) else line for line in lines] for lines in batches
    )
    return vertical_text(name, word_batches, column)


def vertical_text(name: str, batches: Iterable[list[str]], column: int) -> Iterator[str]:
    """Yield the tokens in one column of vertical text as running text.

    A sentence ends at a blank line, at a sentence tag such as `</s>`, or at the tag of a larger
    element such as `<text>`. No XML parser is used, because ukWaC is not well-formed XML.
    """
    n_lines_read, column_index, separator, is_separator_known = 0, column - 1, None, False
    elements, is_in_header = ElementStack(), False
    for lines in batches:
        if not is_separator_known and (rows := _content_rows(lines[:1000])):
            is_space_separated = "\t" not in "".join(rows) and len(_split_columns(rows)) > 1
            separator, is_separator_known = None if is_space_separated else "\t", True
        if "-DOCSTART-" in "".join(lines):  # CoNLL's document separator
            lines = ["" if line.startswith("-DOCSTART-") else line for line in lines]
        tokens = []
        for number, line in enumerate(lines, n_lines_read + 1):
            if "<" in line and (parsed := _parse_tag_line(line)):
                tags, text = parsed
                boundary = ""
                for tag, is_start_tag in tags:
                    is_in_header = is_start_tag if tag == "teiheader" else is_in_header
                    is_inline = elements.in_running_text or tag in _INLINE_ELEMENTS
                    if elements.update(tag, is_start_tag) or not is_inline:
                        boundary = PARAGRAPH_BREAK
                tokens.append(
                    f"{boundary}{text}{boundary}" if text and not is_in_header else boundary
                )
            elif not line or line.isspace() or is_in_header:
                tokens.append(PARAGRAPH_BREAK)
            else:
                try:
                    tokens.append(line.split(separator, column)[column_index])
                except IndexError:
                    raise CountbridgeError(
                        f"{name}, line {number}: has no column {column}, only "
                        f"{len(line.split(separator))} (columns are separated by "
                        f"{'tabs' if separator else 'spaces'}); "
                        f"correct the line, or choose another column with {text_option('column')}"
                    ) from None
        n_lines_read += len(lines)
        yield " ".join(tokens) + " "


@lru_cache(1024)
def _parse_tag_line(line: str) -> tuple[list[tuple[str, bool]], str] | None:
    """Parse a line of markup, or return None if the line is a token row.

    Returns a `(name, is_start_tag)` pair for each tag, and any text between the tags.
    """
    if not _TAG.fullmatch(line):
        return None
    tags = [(tag[2].lower(), not tag[1] and tag[3] is None) for tag in _TAG_NAME.finditer(line)]
    return tags, remove_markup(line, is_html_or_xml=True) if _has_text_between_tags(line) else ""


def _is_xml_tag(line: str) -> bool:
    return "<" in line and bool(_TAG.fullmatch(line)) and not _has_text_between_tags(line)


def _has_text_between_tags(line: str) -> bool:
    return line.count("<") > 1 and bool(_TEXT_BETWEEN_TAGS.search(_QUOTED_VALUE.sub("", line)))


def _content_rows(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip() and not _is_xml_tag(line)]


def _split_columns(rows: list[str]) -> list[tuple[str, ...]]:
    """Split rows on whitespace into columns. Return [] unless nearly all rows are equally wide."""
    cells = [row.split(None, _MAX_COLUMNS) for row in rows[:200]]
    [(width, count)] = Counter(map(len, cells)).most_common(1) or [(0, 0)]
    is_regular = count >= _MIN_MATCHING_FRACTION * len(cells) and width <= _MAX_COLUMNS
    regular_rows = (row for row in cells if len(row) == width)
    return list(zip(*regular_rows, strict=True)) if is_regular else []


def _fraction_true(flags: Iterable[bool]) -> float:
    values = list(flags)
    return sum(values) / max(len(values), 1)
