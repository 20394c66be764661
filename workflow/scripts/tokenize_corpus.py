"""Tokenise the corpus, and store it as token ids."""

from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import write_tokens
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    [out], text = snakemake.output, TextSpec(**params.text)
    write_tokens(out, tokenize_corpus(params.files, text, snakemake.threads, scratch_path=out))
