"""Tabulate each target's coverage of the corpus, and which benchmarks are available."""

from pathlib import Path

import pandas as pd

from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.downloads import missing_benchmarks
from countbridge._io.tsv import write_table
from countbridge._studies.bollegala.targets import coverage_table
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params, out = snakemake.input, snakemake.params, snakemake.output
    imported = {Path(path).name: read_trained(path) for path in inputs.vectors}
    table = coverage_table(read_vocab(inputs.vocab), params.targets, params.dimensions, imported)
    write_table(out.coverage, table)

    rows = [(benchmark.name, True, None) for benchmark in read_benchmarks(inputs.benchmarks)]
    missing = missing_benchmarks(params.benchmarks, download=False)
    rows += [(name, False, note) for name, note in missing.items()]
    write_table(out.availability, pd.DataFrame(rows, columns=["benchmark", "available", "note"]))
