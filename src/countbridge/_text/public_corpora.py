"""The corpora that config.yaml can name."""

from collections.abc import Sequence

from countbridge._io.downloads import RemoteFile

PACKAGED = ("nltk", "quick")
DOWNLOADS = {
    "text8": RemoteFile(
        "text8.zip",
        "a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232",
        "https://mattmahoney.net/dc/text8.zip",
    ),
    "wikitext103": RemoteFile(
        "wikitext-103-v1.zip",
        "242ba0f20b329cfdf1ccc61e9e9e5b59becf189db7f7a81cd2a0e2fc31539590",
        "https://wikitext.smerity.com/wikitext-103-v1.zip",
    ),
}


def known_corpus(corpus: Sequence[str]) -> str | None:
    """The public corpus that the config's `corpus` names, if it does."""
    name = corpus[0].lower()
    return name if len(corpus) == 1 and name in (*PACKAGED, *DOWNLOADS) else None
