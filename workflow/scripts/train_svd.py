"""Factorise a PPMI matrix."""

from countbridge._counting.stored import read_explicit
from countbridge._io.records import validated
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import training_summary, write_trained
from countbridge._training.spec import TrainSpec
from countbridge._training.svd import decompose
from countbridge._workflow.step import step

with step(snakemake):
    files, spec = snakemake.input, validated(TrainSpec, snakemake.params.spec)
    [out], vocab = snakemake.output, read_vocab(files.vocab)
    model = decompose(read_explicit(files.ppmi), spec.dim, spec.seed, snakemake.threads)
    write_trained(out, model, spec)
    print(training_summary(vocab.words, out, spec))
