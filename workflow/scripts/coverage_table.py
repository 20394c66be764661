"""Say how much of the corpus each target covers, and which benchmarks are at hand."""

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
    files, params, out = snakemake.input, snakemake.params, snakemake.output
    given = {Path(path).name: read_trained(path) for path in files.vectors}
    table = coverage_table(read_vocab(files.vocab), params.targets, params.dimensions, given)
    write_table(out.coverage, table)

    rows = [(benchmark.name, True, None) for benchmark in read_benchmarks(files.benchmarks)]
    missing = missing_benchmarks(params.benchmarks, download=False)
    rows += [(name, False, note) for name, note in missing.items()]
    write_table(out.availability, pd.DataFrame(rows, columns=["benchmark", "available", "note"]))
