"""Count co-occurrences in the corpus, or in one shard of it."""

from pathlib import Path

from countbridge._counting.cooccurrence import CountingResources, count_on_disk
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stored import write_counts
from countbridge._io.folders import link_duplicates
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    [out] = snakemake.output
    limits = CountingResources(out, snakemake.resources.counting_bytes, snakemake.threads)
    context, shard = ContextSpec(**params.context), tuple(params.shard)
    tokens, vocab = read_tokens(inputs.tokens), read_vocab(inputs.vocab)
    write_counts(out, count_on_disk(tokens, vocab, context, limits, shard))
    link_duplicates(out, Path(out).parent.iterdir())
