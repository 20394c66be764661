"""Heuristics that detect input which is not running text, or is not segmented into words.

Most of the heuristics examine only the start of a file's decoded text, which is called `preview`.
"""

import re

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_number
from countbridge._text import vertical
from countbridge._text.spec import TextSpec, text_option

VECTOR_FILE_MESSAGE = "contains word vectors, not text; move it out of the corpus"

_SAMPLE_CHARACTERS = 2000
_MIN_LINES = 3
# A file counts as a table if at least this fraction of its lines look like rows.
_MIN_MATCHING_FRACTION = 0.9
_WORD_WITH_TAG = re.compile(r"\S(?:[/|#][A-Za-z][A-Za-z$*+-]{0,8}|_[A-Za-z][A-Za-z$]{0,4})\d?$")
# Matches a line whose first or last cell is short and is set off by a comma, semicolon or bar.
# Commas in prose do not count, because they are followed by a space or are thousands separators.
_DELIMITED_LINE = re.compile(
    r'[^,;|]{1,50}+[,;|](?!\d{3}(?![\d,]))"?\w|\d++[,;] |[^|]{1,50}+\||.*\D[,;][^\s,;]{1,30}$'
)
_SUBTITLE_TIMES = re.compile(r"^[\d:]++[.,]\d++ --> \d\d:", re.MULTILINE)
_PARSE_TREE_LEAF = re.compile(r"\([A-Z]{1,4}\$? [^\s()]++\)")

# Scripts written without spaces, each with an upper bound on the mean length of segmented words.
_UNSPACED_SCRIPTS = (
    ("[\u3040-\u30ff\u3400-\u9fff]", 4),  # Chinese and Japanese
    ("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", 10),  # Thai, Lao, Burmese and Khmer
    ("[\u0f40-\u0fbc]", 16),  # Tibetan
)
_MIN_SCRIPT_FRACTION = 0.1  # ignore a script that makes up a smaller fraction of the text
_TYPICAL_WORD_LENGTH = 5


def require_prose(name: str, preview: str, spec: TextSpec) -> None:
    """Raise if a file that was detected as plain text looks like structured data.

    The file's ids, tags or numbers would otherwise be counted as words.
    """
    sample = preview[:_SAMPLE_CHARACTERS]
    lines, problem = sample.split("\n"), None
    # Run the two slow checks only if the lines have similar word counts, which is rare in prose.
    has_uniform_lines = len({len(line.split()) for line in lines[:10] if line[:1] not in "#<"}) < 4
    if "<mediawiki" in sample:
        problem = "is a Wikipedia dump; extract its text first, for example with WikiExtractor"
    elif " --> " in sample and _SUBTITLE_TIMES.search(sample):
        problem = "contains subtitles with timestamps; extract their text first"
    elif (
        sample.lstrip()[:1] == "("
        and "))" in sample
        and 3 * len(_PARSE_TREE_LEAF.findall(sample)) > sample.count("(")
    ):
        problem = "contains parse trees; extract their words first"
    elif has_uniform_lines and _looks_like_vectors(preview):
        problem = VECTOR_FILE_MESSAGE
    elif has_uniform_lines and (
        vertical.has_pos_column(lines) or vertical.looks_like_tagger_output(lines)
    ):
        problem = (
            f"has a word and its tags on each line, as in {sample.strip()[:30]!r}; read the words "
            f"with {text_option('format', 'vertical')}"
        )
    elif has_columns(preview):
        problem = (
            f"has columns, as in {sample.strip()[:30]!r}; select the text column by number with "
            f"{text_option('column')} or by name with {text_option('field')}"
        )
    if problem:
        raise CountbridgeError(
            f"{name}: {problem}, or read the whole file as plain text with "
            f"{text_option('format', 'text')}"
        )
    reject_tagged_words(name, sample, spec)


def reject_vertical_text(name: str, preview: str) -> None:
    """Raise if a file that was detected as a table is vertical text, with one token per line.

    Each token would otherwise become a separate document.
    """
    lines = preview[:_SAMPLE_CHARACTERS].split("\n")
    has_spaces = any(" " in line for line in lines if "\t" in line or "," in line)
    has_tags = vertical.has_pos_column(lines) or vertical.looks_like_tagger_output(lines)
    if (has_tags and not has_spaces) or vertical.is_vertical(lines) or vertical.is_conllu(lines):
        format = "conllu" if vertical.is_conllu(lines) else "vertical"
        raise CountbridgeError(
            f"{name}: has a token on each line; read it with {text_option('format', format)}, "
            f"or as a table with {text_option('format', 'csv')}"
        )


def reject_tagged_words(name: str, preview: str, spec: TextSpec) -> None:
    """Raise if most words have a part-of-speech tag attached, as in `cats/NNS`."""
    sample = preview[:_SAMPLE_CHARACTERS]
    if spec.tokenized or 2 * sum(map(sample.count, "/_|#")) <= sample.count(" "):
        return
    words = [word for word in sample.split() if word[0].isalnum() and "://" not in word]
    tagged_words = list(filter(_WORD_WITH_TAG.search, words))
    if len(tagged_words) > 1 and 3 * len(tagged_words) > 2 * len(words):
        raise CountbridgeError(
            f"{name}: has a tag on each word, as in {tagged_words[0][:30]!r}; remove the tags, or "
            f"keep them attached with {text_option('tokenized', True)}"
        )


def has_columns(preview: str) -> bool:
    """Return whether nearly all lines have the same number of tabs, or look like delimited rows."""
    lines = list(filter(str.strip, preview.split("\n", 20)[:20]))
    if len(lines) > _MIN_LINES:
        del lines[-1]  # the last line of the preview may be incomplete
    if len(lines) > 1 and "\t" in lines[-1]:
        tab_counts = [line.strip().count("\t") for line in lines]
        n_tabs = tab_counts[-1]
        return n_tabs > 0 and tab_counts.count(n_tabs) >= _MIN_MATCHING_FRACTION * len(tab_counts)
    if len(lines) < _MIN_LINES or not _DELIMITED_LINE.match(lines[-1]):
        return False
    n_delimited = sum(bool(_DELIMITED_LINE.match(line)) for line in lines)
    return n_delimited >= _MIN_MATCHING_FRACTION * len(lines) and any(" " in line for line in lines)


def _looks_like_vectors(preview: str) -> bool:
    rows = [line.split() for line in preview.split("\n", 4)[:4] if line.strip()]
    rows = rows[1:] if rows and len(rows[0]) == 2 else rows  # word2vec's header
    # Require a decimal point, because rows of integers could be a corpus of token ids.
    has_decimals = any("." in cell for row in rows for cell in row[1:])
    return (
        len(rows) > 1
        and has_decimals
        and all(len(row) == len(rows[0]) > 2 and all(map(is_number, row[1:])) for row in rows)
    )


def looks_unsegmented(types: list[str], counts: NDArray[np.int64]) -> bool:
    """Return whether a corpus seems to need word segmentation.

    The test is whether much of the corpus is in a script written without spaces, such as Chinese or
    Thai, and the tokens in that script are much longer than real words.
    """
    is_ascii = np.fromiter(map(str.isascii, types), bool, len(types))
    non_ascii_words = [(int(counts[i]), types[i]) for i in np.flatnonzero(~is_ascii).tolist()]
    min_characters = _MIN_SCRIPT_FRACTION * _TYPICAL_WORD_LENGTH * counts.sum()
    if sum(count * len(word) for count, word in non_ascii_words) < min_characters:
        return False
    for pattern, max_mean_length in _UNSPACED_SCRIPTS:
        script = re.compile(pattern)
        script_words = [(count, word) for count, word in non_ascii_words if script.search(word)]
        # Count one extra token, so that a single long name does not make the mean length too high.
        n_tokens = sum(count for count, _ in script_words) + 1
        n_characters = sum(count * len(word) for count, word in script_words)
        if n_characters >= min_characters and n_characters > max_mean_length * n_tokens:
            return True
    return False
