"""Fit one map from a source to all targets, and score it on each target's held-out words."""

from pathlib import Path

import pandas as pd

from countbridge._io.tsv import write_table
from countbridge._native.threads import one_blas_thread
from countbridge._studies.beyond.linear import fit_shared_map
from countbridge._studies.beyond.tables import WORD_RESULT_COLUMNS, score_held_out_words
from countbridge._studies.bollegala.pair import read_pair
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake), one_blas_thread():
    inputs, params, threads = snakemake.input, snakemake.params, snakemake.threads
    problems = {
        Path(target).name: read_pair(inputs.source, target, split)
        for target, split in zip(inputs.targets, inputs.splits, strict=True)
    }
    words, tables = read_vocab(inputs.vocab).words, []
    by_target = fit_shared_map(problems, params.tuning["columns"], params.seed, threads)
    for name, predictions in by_target.items():
        vectors, split = problems[name].targets, problems[name].split
        tables.append(
            score_held_out_words(name, vectors, split, words, {"shared": predictions}, threads)
        )
    table = pd.concat(tables or [pd.DataFrame(columns=WORD_RESULT_COLUMNS)])
    write_table(snakemake.output[0], table.assign(source=snakemake.wildcards.source))
