"""The default corpus, from the files of nltk_data."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from countbridge._errors import CountbridgeError


@dataclass(frozen=True)
class _Part:
    files: str
    tag_mark: str | None = None  # stands between a word and its part-of-speech tag
    paragraph_break: str = r"\n"


_NLTK_PARTS = (
    _Part("abc/*.txt"),
    _Part("brown/c[a-r][0-9][0-9]", tag_mark="/"),
    _Part("europarl_raw/english/*.en"),
    _Part("gutenberg/*.txt", paragraph_break=r"\n\s*\n"),
    _Part("inaugural/*.txt"),
    _Part("masc_tagged/*/**/*.txt", tag_mark="_"),
    _Part("movie_reviews/*/*.txt"),
    _Part("reuters/t*/*", paragraph_break=r"\n {4,}"),
    _Part("state_union/*.txt"),
    _Part("webtext/*.txt"),
)


def nltk_lines(nltk_data: Path) -> Iterator[str]:
    """The English text of nltk_data, without tags, and with hard-wrapped lines joined."""
    for part in _NLTK_PARTS:
        files = sorted((nltk_data / "corpora").glob(part.files))
        if not files:
            raise CountbridgeError(f"{nltk_data}: has no corpora/{part.files}; reinstall nltk_data")
        for file in files:
            for paragraph in re.split(part.paragraph_break, html.unescape(_decode(file))):
                words = paragraph.split()
                if part.tag_mark:
                    words = [word.rsplit(part.tag_mark, 1)[0] for word in words]
                if words:
                    yield " ".join(words)


def _decode(file: Path) -> str:
    # The parts are a mixture of UTF-8 and Latin-1, and a few files have stray control bytes.
    content = file.read_bytes()
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    return re.sub(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", " ", text.replace("\r\n", "\n"))
