"""Relate each word's error to its frequency, part of speech and number of senses."""

from pathlib import Path

from countbridge._io.tsv import read_table, read_word_table, write_tables
from countbridge._studies.bollegala.tables import dimensions_by_target
from countbridge._studies.bollegala.word_tables import word_tables
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    vocab = read_vocab(inputs.vocab)
    split = read_word_table(inputs.split, vocab.words, escape_formulas=False)
    senses = read_table(inputs.senses) if inputs.senses else None
    errors = {
        pair: read_word_table(path, vocab.words)
        for pair, path in zip(params.pairs, inputs.errors, strict=True)
    }
    dimensions = dimensions_by_target(read_table(inputs.coverage, ["target"]))
    tables = word_tables(vocab, split, senses, errors, dimensions, params.seed)
    write_tables(Path(snakemake.output[0]).parent, tables)
