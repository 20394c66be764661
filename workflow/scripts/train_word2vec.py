"""Train SGNS or CBOW with gensim."""

from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import training_summary, write_trained
from countbridge._training.word2vec import train
from countbridge._workflow.step import step

with step(snakemake):
    files, spec = snakemake.input, snakemake.params.spec
    [out], vocab = snakemake.output, read_vocab(files.vocab)
    write_trained(out, train(read_tokens(files.tokens), vocab, spec, snakemake.threads), spec)
    print(training_summary(vocab.words, out, spec))
