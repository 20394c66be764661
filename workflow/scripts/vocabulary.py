from countbridge._pipeline.step import step
from countbridge._pipeline.vocabulary import cut_vocabulary

with step(snakemake):
    cut_vocabulary(snakemake.input[0], snakemake.params.min_count, snakemake.output[0])
