"""Predict a target embedding from its replicate: the same model, trained with another seed.

A word's error then measures how much its vector varies between seeds.
"""

from countbridge._io.tsv import write_table
from countbridge._native.threads import one_blas_thread
from countbridge._studies.beyond.linear import Predictions, fit_predict_linear
from countbridge._studies.beyond.tables import score_held_out_words
from countbridge._studies.bollegala.pair import read_split
from countbridge._studies.outputs import RETRAINED_TARGET
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained
from countbridge._workflow.step import step

with step(snakemake), one_blas_thread():
    inputs, target = snakemake.input, snakemake.wildcards.target
    words, vectors = read_vocab(inputs.vocab).words, read_trained(inputs.target)
    split = read_split(inputs.split, len(words))
    maps = {
        RETRAINED_TARGET: Predictions(
            "none", fit_predict_linear(read_trained(inputs.replicate), vectors, split.train)
        )
    }
    table = score_held_out_words(target, vectors, split, words, maps, snakemake.threads)
    write_table(snakemake.output[0], table.assign(source="none"))
