"""Build the default corpus from this environment's nltk_data."""

import sys
from pathlib import Path

from countbridge._io.atomic import write_text
from countbridge._text.nltk_corpus import nltk_lines
from countbridge._workflow.step import step

with step(snakemake):
    lines = nltk_lines(Path(sys.prefix, "lib", "nltk_data"))
    write_text(snakemake.output[0], "".join(f"{line}\n" for line in lines))
