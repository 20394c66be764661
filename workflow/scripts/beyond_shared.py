"""Fit one map from a source to all targets, and score it on each one's held-out words."""

from pathlib import Path

import pandas as pd

from countbridge._io.tsv import write_table
from countbridge._native.threads import one_blas_thread
from countbridge._studies.beyond.linear import shared_map
from countbridge._studies.beyond.tables import COLUMNS, word_outcomes
from countbridge._studies.bollegala.pair import read_pair
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake), one_blas_thread():
    files, params, threads = snakemake.input, snakemake.params, snakemake.threads
    problems = {
        Path(target).name: read_pair(files.source, target, split)
        for target, split in zip(files.targets, files.splits, strict=True)
    }
    words, tables = read_vocab(files.vocab).words, []
    for name, found in shared_map(problems, params.tuning["columns"], params.seed, threads).items():
        vectors, split = problems[name].targets, problems[name].split
        tables.append(word_outcomes(name, vectors, split, words, {"shared": found}, threads))
    table = pd.concat(tables or [pd.DataFrame(columns=COLUMNS)])
    write_table(snakemake.output[0], table.assign(source=snakemake.wildcards.source))
