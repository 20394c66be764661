"""Look up each vocabulary word in this environment's WordNet."""

import sys
from pathlib import Path

from countbridge._io.tsv import write_table
from countbridge._studies.bollegala.wordnet import senses_table
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    words = read_vocab(snakemake.input[0]).words
    write_table(snakemake.output[0], senses_table(words, Path(sys.prefix, "lib", "nltk_data")))
