"""Train one space, with the module that `_training/trainers.py` lists for its model."""

from importlib import import_module

from countbridge._counting.stored import read_counts, read_explicit
from countbridge._io.checkpoints import checkpointed
from countbridge._spaces.space import Space
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._training.sanity_check import training_summary
from countbridge._training.stored import read_trained, write_trained
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out], vocab = snakemake.output, read_vocab(files.vocab)
    match params.reads:
        case "tokens":
            data = read_tokens(files.data), vocab
        case "counts":
            data = read_counts(files.data)
        case "ppmi":
            data = (read_explicit(files.data),)
    trainer = import_module(f"countbridge._training.{params.trainer}")
    with checkpointed(out, files, params.code + params.settings) as checkpoint:
        model = trainer.train(*data, params.spec, snakemake.threads, *[checkpoint] * params.resumes)
        write_trained(out, model, params.spec)
    print(training_summary(Space(vocab.words, read_trained(out)), params.spec))
