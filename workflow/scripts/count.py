"""Count the corpus, or one shard of it."""

from countbridge._counting.cooccurrence import Scratch, count_on_disk
from countbridge._counting.stored import write_counts
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    scratch = Scratch(out, snakemake.resources.counting_bytes, snakemake.threads)
    shard = int(snakemake.wildcards.get("shard", 0)), params.shards
    tokens, vocab = read_tokens(files.tokens), read_vocab(files.vocab)
    write_counts(out, count_on_disk(tokens, vocab, params.context, scratch, shard))
