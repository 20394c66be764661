"""Train SGNS or CBOW. Under the native backend, a killed job goes on from its last epoch."""

from countbridge._io.checkpoints import checkpointed
from countbridge._io.records import validated
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import training_summary, write_trained
from countbridge._training.spec import TrainSpec
from countbridge._training.train import train_word2vec_model
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out], spec = snakemake.output, validated(TrainSpec, params.spec)
    tokens, vocab = read_tokens(files.tokens), read_vocab(files.vocab)
    with checkpointed(out, files, repr(list(params))) as checkpoint:
        model = train_word2vec_model(tokens, vocab, spec, snakemake.threads, checkpoint)
        write_trained(out, model, spec)
    print(training_summary(vocab.words, out, spec))
