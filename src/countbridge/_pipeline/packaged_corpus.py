"""The step that writes out a corpus that comes in a package."""

import sys
from pathlib import Path

from countbridge._storage.atomic import write_text
from countbridge._storage.packaged_text import gensim_lines, nltk_lines


def export_corpus(name: str, out: str) -> None:
    lines = nltk_lines(Path(sys.prefix, "lib", "nltk_data")) if name == "nltk" else gensim_lines()
    write_text(out, "".join(f"{line}\n" for line in lines))
