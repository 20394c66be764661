import sys
from pathlib import Path

from countbridge._pipeline.analysis.wordnet import write_senses
from countbridge._pipeline.step import step

with step(snakemake):
    write_senses(snakemake.input[0], Path(sys.prefix, "lib", "nltk_data"), snakemake.output[0])
