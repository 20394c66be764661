"""Judge the paper's claims by the other tables."""

from pathlib import Path

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.bollegala.claims.all_claims import claims_table
from countbridge._studies.bollegala.study import read_study
from countbridge._workflow.step import step

with step(snakemake):
    [out] = snakemake.output
    by_seed = [read_table(path) for path in snakemake.input.by_seed]
    write_table(out, claims_table(read_study(Path(out).parent), by_seed))
