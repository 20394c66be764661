"""Answer the paper's open questions from the study's tables."""

from pathlib import Path

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.beyond.claims import claims_table
from countbridge._studies.pooling_spec import USERS_TEXT
from countbridge._workflow.step import step

with step(snakemake):
    files = snakemake.input
    frames = {Path(path).stem: read_table(path, USERS_TEXT) for path in files.tables}
    write_table(snakemake.output[0], claims_table(frames, list(map(read_table, files.by_seed))))
