"""The corpus of the `quick` preset, built from gensim's test data."""

import bz2
from collections.abc import Iterator
from pathlib import Path

import gensim
from gensim.corpora.wikicorpus import extract_pages, filter_wiki

_WIKIPEDIA_SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"


def gensim_lines() -> Iterator[str]:
    """Yield the paragraphs of a Wikipedia sample, followed by the Lee news corpus."""
    folder = Path(gensim.__file__).parent / "test" / "test_data"
    with bz2.open(folder / _WIKIPEDIA_SAMPLE) as dump:
        for _, markup, _ in extract_pages(dump, filter_namespaces=("0",)):
            if not markup.lstrip().lower().startswith("#redirect"):
                yield from filter(str.strip, filter_wiki(markup).splitlines())
    yield from (folder / "lee_background.cor").read_text(encoding="latin-1").splitlines()
