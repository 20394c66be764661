"""The corpora that config.yaml can name, and the name of a corpus's results folder."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from countbridge._errors import CountbridgeError

PACKAGED = ("nltk", "quick")


@dataclass(frozen=True)
class Download:
    file: str
    url: str
    sha256: str


DOWNLOADS = {
    "text8": Download(
        "text8.zip",
        "https://mattmahoney.net/dc/text8.zip",
        "a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232",
    ),
    "wikitext103": Download(
        "wikitext-103-v1.zip",
        "https://wikitext.smerity.com/wikitext-103-v1.zip",
        "242ba0f20b329cfdf1ccc61e9e9e5b59becf189db7f7a81cd2a0e2fc31539590",
    ),
}


def known_corpus(corpus: Sequence[str]) -> str | None:
    name = corpus[0].lower()
    return name if len(corpus) == 1 and name in (*PACKAGED, *DOWNLOADS) else None


def results_name(corpus: Sequence[str], name: str | None) -> str:
    """`name`, or else the first path's last plain part: `Les Misérables.txt` is les_miserables."""
    if name is not None:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise CountbridgeError(
                f"config: `name` is {name!r}, but may hold only letters, digits, _ . and -"
            )
        return name
    if known := known_corpus(corpus):
        return known
    parts = [part for part in PurePath(corpus[0]).parts if not re.search(r"[*?]", part)]
    stem = unicodedata.normalize("NFKD", parts[-1].partition(".")[0] if parts else "")
    stem = "".join(char for char in stem if not unicodedata.combining(char))
    derived = re.sub(r"[^\w-]+", "_", stem).strip("_-").lower() or "corpus"
    # A file called nltk.txt must not take over the default corpus's results.
    return f"{derived}_own" if derived in (*PACKAGED, *DOWNLOADS) else derived
