"""Import a vector file, with its rows in vocabulary order."""

from countbridge._io.paths import user_path
from countbridge._studies.bollegala.targets import vectors_for
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import write_given
from countbridge._workflow.step import step

with step(snakemake):
    vocab, file = snakemake.input.vocab, str(user_path(snakemake.params.path))
    write_given(snakemake.output[0], vectors_for(read_vocab(vocab).words, file), file)
