"""Compare the methods, and relate each word's error to what is known of it."""

from pathlib import Path

import pandas as pd

from countbridge._io.tsv import read_table, write_tables
from countbridge._studies.beyond.tables import paired_table, score_tables
from countbridge._studies.beyond.words import factor_table, word_table
from countbridge._studies.bollegala.tables.words import with_senses
from countbridge._studies.pooling_spec import USERS_TEXT
from countbridge._workflow.step import step

with step(snakemake):
    files, seed = snakemake.input, snakemake.params.seed
    outcomes = pd.concat(
        filter(len, (read_table(path, USERS_TEXT) for path in files.outcomes)), ignore_index=True
    )
    senses = read_table(files.senses) if files.senses else None
    words = word_table(outcomes, with_senses(read_table(files.vocab), senses)[0])
    tables = score_tables(outcomes) | {
        "beyond_paired": paired_table(outcomes, seed),
        "beyond_words": words,
        "beyond_factors": factor_table(words, seed),
    }
    write_tables(Path(snakemake.output[0]).parent, tables)
