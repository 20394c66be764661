"""Parse and store the available benchmarks, so that later jobs do not need the data folder."""

from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.benchmarks import write_benchmarks
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    write_benchmarks(snakemake.output[0], [load_benchmark(entry) for entry in params.available])
