"""Refuse a file of vectors that cannot serve as a target."""

from countbridge._studies.bollegala.vector_target import vectors_for
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    for file in snakemake.params.unseen.files:
        vectors_for(read_vocab(snakemake.input[0]).words, file)
