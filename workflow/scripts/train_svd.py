"""Factorise a PPMI matrix by truncated SVD."""

from countbridge._counting.stored import read_explicit
from countbridge._io.validation import validate_record
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import training_summary, write_trained
from countbridge._training.spec import TrainSpec
from countbridge._training.svd import truncated_svd
from countbridge._workflow.step import step

with step(snakemake):
    inputs, spec = snakemake.input, validate_record(TrainSpec, snakemake.params.spec)
    [out], vocab = snakemake.output, read_vocab(inputs.vocab)
    model = truncated_svd(read_explicit(inputs.ppmi), spec.dim, spec.seed, snakemake.threads)
    write_trained(out, model, spec)
    print(training_summary(vocab.words, out, spec))
