from countbridge._pipeline.scores import score_original
from countbridge._pipeline.step import step

with step(snakemake):
    score_original(*snakemake.input, snakemake.output[0], snakemake.threads)
