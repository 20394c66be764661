from countbridge._pipeline.benchmark_sets import write_availability
from countbridge._pipeline.step import step

with step(snakemake):
    write_availability(snakemake.input[0], snakemake.params.unavailable, snakemake.output[0])
