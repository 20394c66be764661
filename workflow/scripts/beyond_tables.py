"""Build the tables of `beyond`, the follow-up to the Bollegala study, and test its claims.

The tables compare the kinds of map, and relate each word's error to the word's properties.
"""

from pathlib import Path

import pandas as pd

from countbridge._io.tsv import read_table, write_table, write_tables
from countbridge._studies.beyond.claims import claims_table
from countbridge._studies.beyond.tables import factor_table, paired_table, score_tables, word_table
from countbridge._studies.bollegala.word_tables import add_wordnet_columns
from countbridge._studies.outputs import STRING_COLUMNS
from countbridge._workflow.step import step

with step(snakemake):
    inputs, out, seed = snakemake.input, snakemake.output, snakemake.params.seed
    paths = [*inputs.pairs, *inputs.shared, *inputs.twins]
    outcomes = pd.concat(
        filter(len, (read_table(path, STRING_COLUMNS) for path in paths)), ignore_index=True
    )
    senses = read_table(inputs.senses) if inputs.senses else None
    words = word_table(
        outcomes, add_wordnet_columns(read_table(inputs.vocab, escape_formulas=False), senses)[0]
    )
    tables = score_tables(outcomes) | {
        "beyond_paired": paired_table(outcomes, seed),
        "beyond_words": words,
        "beyond_factors": factor_table(words, seed),
    }
    write_tables(Path(out.claims).parent, tables)
    # Evaluate the claims on the tables as saved, so that readers can reproduce the verdicts.
    written = {Path(path).stem: read_table(path, STRING_COLUMNS) for path in out.tables}
    write_table(out.claims, claims_table(written, by_seed=[]))
