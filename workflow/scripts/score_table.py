from countbridge._pipeline.score_table import write_score_table
from countbridge._pipeline.step import step

with step(snakemake):
    inputs = snakemake.input
    write_score_table(inputs.originals, inputs.pairs, snakemake.output[0], snakemake.params.seed)
