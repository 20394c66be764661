"""Compare the methods, relate each word's error to what is known of it, and judge the claims."""

from pathlib import Path

import pandas as pd

from countbridge._io.tsv import read_table, write_table, write_tables
from countbridge._studies.beyond.claims import claims_table
from countbridge._studies.beyond.tables import factor_table, paired_table, score_tables, word_table
from countbridge._studies.bollegala.word_tables import with_senses
from countbridge._studies.outputs import USERS_TEXT
from countbridge._workflow.step import step

with step(snakemake):
    files, out, seed = snakemake.input, snakemake.output, snakemake.params.seed
    paths = [*files.pairs, *files.shared, *files.twins]
    outcomes = pd.concat(
        filter(len, (read_table(path, USERS_TEXT) for path in paths)), ignore_index=True
    )
    senses = read_table(files.senses) if files.senses else None
    words = word_table(outcomes, with_senses(read_table(files.vocab, escapes=False), senses)[0])
    tables = score_tables(outcomes) | {
        "beyond_paired": paired_table(outcomes, seed),
        "beyond_words": words,
        "beyond_factors": factor_table(words, seed),
    }
    write_tables(Path(out.claims).parent, tables)
    # Claims go by the tables as they were written, so that readers can check them.
    written = {Path(path).stem: read_table(path, USERS_TEXT) for path in out.tables}
    write_table(out.claims, claims_table(written, by_seed=[]))
