"""Build the vocabulary, and reject a corpus that is too small."""

from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import build_vocabulary, check_corpus_size, write_vocab
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    tokens = read_tokens(snakemake.input[0])
    vocab = build_vocabulary(tokens, params.min_count)
    check_corpus_size(tokens, vocab, params.min_count)
    write_vocab(snakemake.output[0], vocab)
    print(f"{tokens.counts.sum():,} tokens, {len(vocab):,} words")
