from countbridge._pipeline.step import step
from countbridge._pipeline.vocabulary import accept_corpus

with step(snakemake):
    accept_corpus(*snakemake.input, *snakemake.output)
