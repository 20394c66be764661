"""Tabulate the learning curves and all benchmark scores.

Each score gets a confidence interval. Predicted vectors are also compared with the target's
original vectors in a paired test.
"""

from pathlib import Path

from countbridge._evaluation.scores import read_scores
from countbridge._io.progress import track
from countbridge._io.tsv import read_table, write_table
from countbridge._studies.bollegala.pair_tables import concat_pair_tables, score_table
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    originals = {Path(path).name: read_scores(path)["original"] for path in inputs.originals}
    predicted = map(read_scores, track(inputs.pairs, "confidence intervals", unit="pair"))
    table = score_table(originals, zip(params.pairs, predicted, strict=True), params.seed)
    write_table(snakemake.output.scores, table)
    curves = dict(zip(params.pairs, map(read_table, inputs.curves), strict=True))
    write_table(snakemake.output.curves, concat_pair_tables(curves))
