"""Make each table from the same table of every seed."""

from pathlib import Path

from countbridge._io.atomic import write_bytes
from countbridge._io.tsv import read_table, write_table
from countbridge._studies.pooling import pooled
from countbridge._studies.pooling_spec import USERS_TEXT
from countbridge._workflow.step import step

with step(snakemake):
    for out in map(Path, snakemake.output):
        paths = [path for path in map(Path, snakemake.input) if path.name == out.name]
        if pooling := snakemake.params.poolings.get(out.stem):
            write_table(out, pooled([read_table(path, USERS_TEXT) for path in paths], pooling))
        else:
            write_bytes(out, paths[0].read_bytes())
