from countbridge._pipeline.benchmark_sets import gather_benchmarks
from countbridge._pipeline.step import step

with step(snakemake):
    gather_benchmarks([entry for entry, _ in snakemake.params.at_hand], snakemake.output[0])
