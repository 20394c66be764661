"""Train SGNS or CBOW. With the native backend, a killed job resumes from its last epoch."""

from countbridge._io.checkpoints import temporary_checkpoint
from countbridge._io.validation import validate_record
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import training_summary, write_trained
from countbridge._training.spec import TrainSpec
from countbridge._training.train import train_word2vec_model
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    [out], spec = snakemake.output, validate_record(TrainSpec, params.spec)
    tokens, vocab = read_tokens(inputs.tokens), read_vocab(inputs.vocab)
    with temporary_checkpoint(out, inputs, repr(list(params))) as checkpoint:
        model = train_word2vec_model(tokens, vocab, spec, snakemake.threads, checkpoint)
        write_trained(out, model, spec)
    print(training_summary(vocab.words, out, spec))
