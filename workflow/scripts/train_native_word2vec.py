"""Train SGNS or CBOW with our own code. A killed job goes on from its last epoch."""

from countbridge._io.checkpoints import checkpointed
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import training_summary, write_trained
from countbridge._training.native_word2vec import train
from countbridge._workflow.step import step

with step(snakemake):
    files, spec = snakemake.input, snakemake.params.spec
    [out], vocab = snakemake.output, read_vocab(files.vocab)
    with checkpointed(out, files, snakemake.params.code + snakemake.params.settings) as checkpoint:
        model = train(read_tokens(files.tokens), vocab, spec, snakemake.threads, checkpoint)
        write_trained(out, model, spec)
    print(training_summary(vocab.words, out, spec))
