"""Text with a token on each line and its annotations in columns: ukWaC's form, and CoNLL-U."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from countbridge._errors import CountbridgeError
from countbridge._text.markup import Elements, without_markup
from countbridge._text.wrapping import BREAK

_TAG = re.compile(r"\s*+<[/?!]?[A-Za-z_-][^\t]*>\s*+")
_QUOTED_VALUE = re.compile(r'="[^"]*+"')
_TEXT_BETWEEN_TAGS = re.compile(r">\s*+[^<>]++<")
_STRUCTURE = re.compile(r"\s*+</?(s|p|text|doc|corpus|sentence)[\s>]")
_ROW = re.compile(r"\S++(\t.*| *+)")
_CONLLU_ROW = re.compile(r"\d++(?:[-.]\d++)?\t(?:[^\t]++\t){5}(?:\d++|_)(?:\t[^\t]++){3}")
_NO_WORD_OF_ITS_OWN = re.compile(r"#|\d++[-.]\d++\s")  # a comment, a range or an empty node
_TAG_NAME = re.compile(r"<(/?)([A-Za-z_][\w:.-]*+)[^<>]*+(?:(?<=/)>())?")
# Smaller than a sentence, also where no sentence is marked
_INLINE = {"c", "em", "entity", "g", "hi", "lb", "mw", "mwe", "name", "ne", "pb", "pc", "phr", "w"}
_GLUE = "<g/>"  # Sketch Engine's "no space here", which ends no sentence
_MOST = 0.9
_MAX_COLUMNS = 15  # a longer row is prose


def is_conllu(lines: list[str]) -> bool:
    """Whether most lines that are no comments are rows of CoNLL-U."""
    rows = [line for line in lines[:200] if line.strip() and not line.startswith("#")]
    return _share(bool(_CONLLU_ROW.match(row)) for row in rows) > 0.5


def is_vertical(lines: list[str]) -> bool:
    """Whether tags such as <s> stand on lines of their own, with a token on most other lines."""
    if not any(_STRUCTURE.match(line) and _is_tag(line) for line in lines):
        return False
    rows = _rows(lines)
    tokens = sum(bool(_ROW.fullmatch(row)) and not _holds_text(row) for row in rows)
    return tokens >= _MOST * len(rows) or has_tags(lines)


def has_tags(lines: list[str]) -> bool:
    """Whether the lines have the same columns, and one holds tags in capitals, as `cats NNS`."""
    first, *others = _columns([row for row in _rows(lines) if row[:2] != "# "]) or [()]
    tagged = [
        _share(map(str.isupper, column)) > 0.5 and _share(c == c.upper() for c in column) >= _MOST
        for column in others
    ]
    if len(first) == 1:  # so it may be a sentence that ends in a name
        return len(tagged) > 1 and all(tagged) and not first[0].isupper()
    # Sentences of equal length may all have one name in one place.
    return sum(tagged) > (len(others) > 4) and _share(map(str.isupper, first)) <= 0.5


def has_word_columns(lines: list[str]) -> bool:
    """Whether tabs alone part the lines into the same few columns, as in a tagger's output."""
    rows = _rows(lines)
    is_tabbed = all("\t" in row and " " not in row for row in rows[:-1] or rows)
    return is_tabbed and 1 < len(_columns(rows)) < 5


def conllu_text(name: str, batches: Iterable[list[str]], column: int) -> Iterator[str]:
    """Each syntactic word once. Other rows become glue, which keeps the lines' numbers."""
    is_other = _NO_WORD_OF_ITS_OWN.match
    kept = ([_GLUE if is_other(line) else line for line in lines] for lines in batches)
    return vertical_text(name, kept, column)


def vertical_text(name: str, batches: Iterable[list[str]], column: int) -> Iterator[str]:
    """A sentence ends at a blank line, at its own tag or at a larger element's.

    Tags are not parsed as XML, which ukWaC is not.
    """
    done, index, separator, is_settled = 0, column - 1, None, False
    elements, is_in_header = Elements(), False
    for lines in batches:
        if not is_settled and (rows := _rows(lines[:1000])):
            is_spaced = "\t" not in "".join(rows) and len(_columns(rows)) > 1
            separator, is_settled = None if is_spaced else "\t", True
        if "-DOCSTART-" in "".join(lines):  # CoNLL's mark between documents
            lines = ["" if line.startswith("-DOCSTART-") else line for line in lines]
        tokens = []
        for number, line in enumerate(lines, done + 1):
            if "<" in line and (found := _tag_line(line)):
                tags, text = found
                gap = ""
                for tag, opens in tags:
                    is_in_header = opens if tag == "teiheader" else is_in_header
                    is_inline = elements.is_flowing or tag in _INLINE
                    gap = BREAK if elements.enter(tag, opens) or not is_inline else gap
                tokens.append(f"{gap}{text}{gap}" if text and not is_in_header else gap)
            elif not line or line.isspace() or is_in_header:
                tokens.append(BREAK)
            else:
                try:
                    tokens.append(line.split(separator, column)[index])
                except IndexError:
                    raise CountbridgeError(
                        f"{name}, line {number}: has no column {column}, only "
                        f"{len(line.split(separator))} between "
                        f"{'tabs' if separator else 'spaces'}; "
                        "correct the line, or choose another column with --column"
                    ) from None
        done += len(lines)
        yield " ".join(tokens) + " "


@lru_cache(1024)
def _tag_line(line: str) -> tuple[list[tuple[str, bool]], str] | None:
    """The tags of a line that has no token, with whether each opens, and any text between them."""
    if not _TAG.fullmatch(line):
        return None
    tags = [(tag[2].lower(), not tag[1] and tag[3] is None) for tag in _TAG_NAME.finditer(line)]
    return tags, without_markup(line, is_marked_up=True) if _holds_text(line) else ""


def _is_tag(line: str) -> bool:
    return "<" in line and bool(_TAG.fullmatch(line)) and not _holds_text(line)


def _holds_text(line: str) -> bool:
    return line.count("<") > 1 and bool(_TEXT_BETWEEN_TAGS.search(_QUOTED_VALUE.sub("", line)))


def _rows(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip() and not _is_tag(line)]


def _columns(rows: list[str]) -> list[tuple[str, ...]]:
    """The columns between white space, if nearly all rows have the same number of them."""
    cells = [row.split(None, _MAX_COLUMNS) for row in rows[:200]]
    [(width, count)] = Counter(map(len, cells)).most_common(1) or [(0, 0)]
    is_regular = count >= _MOST * len(cells) and width <= _MAX_COLUMNS
    regular = (row for row in cells if len(row) == width)
    return list(zip(*regular, strict=True)) if is_regular else []


def _share(flags: Iterable[bool]) -> float:
    values = list(flags)
    return sum(values) / max(len(values), 1)
