"""The default corpus, built from the English corpora in nltk_data."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from countbridge._errors import CountbridgeError


@dataclass(frozen=True)
class _Subcorpus:
    pattern: str
    tag_separator: str | None = None  # between a word and its part-of-speech tag
    paragraph_break: str = r"\n"


_SUBCORPORA = (
    _Subcorpus("abc/*.txt"),
    _Subcorpus("brown/c[a-r][0-9][0-9]", tag_separator="/"),
    _Subcorpus("europarl_raw/english/*.en"),
    _Subcorpus("gutenberg/*.txt", paragraph_break=r"\n\s*\n"),
    _Subcorpus("inaugural/*.txt"),
    _Subcorpus("masc_tagged/*/**/*.txt", tag_separator="_"),
    _Subcorpus("movie_reviews/*/*.txt"),
    _Subcorpus("reuters/t*/*", paragraph_break=r"\n {4,}"),
    _Subcorpus("state_union/*.txt"),
    _Subcorpus("webtext/*.txt"),
)


def nltk_lines(nltk_data: Path) -> Iterator[str]:
    """Yield the corpus's paragraphs, with POS tags removed and hard-wrapped lines joined."""
    for subcorpus in _SUBCORPORA:
        files = sorted((nltk_data / "corpora").glob(subcorpus.pattern))
        if not files:
            raise CountbridgeError(
                f"{nltk_data}: has no corpora/{subcorpus.pattern}; reinstall nltk_data"
            )
        for file in files:
            for paragraph in re.split(subcorpus.paragraph_break, html.unescape(_decode(file))):
                words = paragraph.split()
                if subcorpus.tag_separator:
                    words = [word.rsplit(subcorpus.tag_separator, 1)[0] for word in words]
                if words:
                    yield " ".join(words)


def _decode(file: Path) -> str:
    # The subcorpora mix UTF-8 and Latin-1, and a few files have stray control bytes.
    content = file.read_bytes()
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    return re.sub(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", " ", text.replace("\r\n", "\n"))
