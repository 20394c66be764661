"""Fit maps from one PPMI matrix to a sample of each target's dimensions."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from countbridge._counting.stored import read_explicit
from countbridge._io.tsv import read_table, write_table
from countbridge._studies.levy.cross_study import evenly_spaced_columns, source_errors
from countbridge._training.model import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    columns = params.sample["columns"]
    by_split = defaultdict(dict)  # targets with the same split are solved together
    for path, split in zip(inputs.targets, inputs.splits, strict=True):
        by_split[split][Path(path).name] = evenly_spaced_columns(read_trained(path), columns)
    source = read_explicit(inputs.source)
    tables = (
        source_errors(
            source,
            targets,
            read_table(split, escape_formulas=False),
            params.seed,
            snakemake.threads,
        )
        for split, targets in by_split.items()
    )
    write_table(snakemake.output[0], pd.concat(tables))
