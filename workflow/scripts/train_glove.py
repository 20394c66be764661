"""Train GloVe with our own code, or store what glove-python has trained."""

from countbridge._counting.stored import read_counts
from countbridge._io.records import validated
from countbridge._text.vocabulary import read_vocab
from countbridge._training.glove import train
from countbridge._training.glove_python import read_solution
from countbridge._training.model import training_summary, write_trained
from countbridge._training.spec import TrainSpec
from countbridge._workflow.step import step

with step(snakemake):
    files, spec = snakemake.input, validated(TrainSpec, snakemake.params.spec)
    [out], vocab = snakemake.output, read_vocab(files.vocab)
    if spec.backend == "native":
        model = train(*read_counts(files.data), spec, snakemake.threads)
    else:
        model = read_solution(files.data, len(vocab), spec.dim)
    write_trained(out, model, spec)
    print(training_summary(vocab.words, out, spec))
