"""List the benchmarks at hand, and say how to supply the others."""

import pandas as pd

from countbridge._benchmarks.stored import read_benchmarks
from countbridge._io.tsv import write_table
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    rows = [(benchmark.name, True, None) for benchmark in read_benchmarks(snakemake.input[0])]
    rows += [(name, False, note) for name, note in params.unavailable.items()]
    write_table(snakemake.output[0], pd.DataFrame(rows, columns=["benchmark", "available", "note"]))
