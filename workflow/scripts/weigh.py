"""Apply the raw, log or PPMI weighting to a co-occurrence matrix."""

from pathlib import Path

from countbridge._counting.spec import WeightSpec
from countbridge._counting.stored import read_counts, write_explicit
from countbridge._counting.weighting import apply_weighting_in_blocks
from countbridge._io.folders import link_duplicates
from countbridge._workflow.step import step

with step(snakemake):
    [counts], [out] = snakemake.input, snakemake.output
    weight = WeightSpec(**snakemake.params.weight)
    write_explicit(out, apply_weighting_in_blocks(*read_counts(counts), weight), weight)
    link_duplicates(out, [counts, *Path(out).parent.iterdir()])
