"""Sample a fraction of the corpus."""

from countbridge._text.sampling import sample_tokens
from countbridge._text.tokens import read_tokens, write_tokens
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    [out] = snakemake.output
    write_tokens(
        out,
        sample_tokens(read_tokens(snakemake.input[0]), params.share, params.seed, scratch_path=out),
    )
