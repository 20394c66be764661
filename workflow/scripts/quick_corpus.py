"""Build the small built-in corpus `quick` from gensim's test data."""

from countbridge._io.atomic import write_text
from countbridge._text.quick_corpus import gensim_lines
from countbridge._workflow.step import step

with step(snakemake):
    write_text(snakemake.output[0], "".join(f"{line}\n" for line in gensim_lines()))
