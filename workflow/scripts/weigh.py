from countbridge._pipeline.explicit import weigh_counts
from countbridge._pipeline.step import step

with step(snakemake):
    weigh_counts(snakemake.input[0], snakemake.params.weight, snakemake.output[0])
