"""Train GloVe with the native backend, or store the vectors that glove-python has trained."""

from countbridge._counting.stored import read_counts
from countbridge._io.validation import validate_record
from countbridge._text.vocabulary import read_vocab
from countbridge._training.glove import train
from countbridge._training.glove_python import read_trained_vectors
from countbridge._training.model import training_summary, write_trained
from countbridge._training.spec import TrainSpec
from countbridge._workflow.step import step

with step(snakemake):
    inputs, spec = snakemake.input, validate_record(TrainSpec, snakemake.params.spec)
    [out], vocab = snakemake.output, read_vocab(inputs.vocab)
    if spec.backend == "native":
        model = train(*read_counts(inputs.data), spec, snakemake.threads)
    else:
        model = read_trained_vectors(inputs.data, len(vocab), spec.dim)
    write_trained(out, model, spec)
    print(training_summary(vocab.words, out, spec))
