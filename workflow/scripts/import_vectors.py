"""Import a vector file, with its rows in vocabulary order."""

from countbridge._io.paths import user_path
from countbridge._studies.bollegala.targets import read_target_vectors
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import write_pretrained
from countbridge._workflow.step import step

with step(snakemake):
    vocab, file = snakemake.input.vocab, str(user_path(snakemake.params.path))
    write_pretrained(snakemake.output[0], read_target_vectors(read_vocab(vocab).words, file), file)
