"""Weigh counts as RAW, LOG or PPMI."""

from countbridge._counting.stored import read_counts, write_explicit
from countbridge._counting.weighting import weigh_in_blocks
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    blocks = weigh_in_blocks(*read_counts(snakemake.input[0]), params.weight)
    write_explicit(snakemake.output[0], blocks, params.weight)
