from countbridge._pipeline.fit_join import join_shards
from countbridge._pipeline.step import step

with step(snakemake):
    join_shards(list(snakemake.input), snakemake.output[0])
