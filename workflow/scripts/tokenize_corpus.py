"""Turn the corpus into ids."""

from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import write_tokens
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    [out] = snakemake.output
    write_tokens(
        out, tokenize_corpus(list(snakemake.input), params.text, snakemake.threads, near=out)
    )
