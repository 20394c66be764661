"""Store what glove-python has trained."""

from countbridge._text.vocabulary import read_vocab
from countbridge._training.glove_python import read_solution
from countbridge._training.model import training_summary, write_trained
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    [out], words = snakemake.output, read_vocab(files.vocab).words
    write_trained(out, read_solution(files.vectors, len(words), params.spec.dim), params.spec)
    print(training_summary(words, out, params.spec))
