import sys
from pathlib import Path

from countbridge._pipeline.step import step
from countbridge._storage.atomic import write_text
from countbridge._storage.nltk_text import nltk_lines

with step(snakemake):
    lines = nltk_lines(Path(sys.prefix, "lib", "nltk_data"))
    write_text(snakemake.output[0], "".join(f"{line}\n" for line in lines))
