"""Train GloVe with our own code."""

from countbridge._counting.stored import read_counts
from countbridge._text.vocabulary import read_vocab
from countbridge._training.glove import train
from countbridge._training.model import training_summary, write_trained
from countbridge._workflow.step import step

with step(snakemake):
    files, spec = snakemake.input, snakemake.params.spec
    [out], vocab = snakemake.output, read_vocab(files.vocab)
    write_trained(out, train(*read_counts(files.counts), spec, snakemake.threads), spec)
    print(training_summary(vocab.words, out, spec))
