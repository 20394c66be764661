"""Relate each word's error to its frequency, part of speech and senses."""

from pathlib import Path

from countbridge._io.tsv import read_table, read_word_table, write_tables
from countbridge._studies.bollegala.tables import dimensions_of
from countbridge._studies.bollegala.word_tables import word_tables
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    vocab = read_vocab(files.vocab)
    split = read_word_table(files.split, vocab.words, escapes=False)
    senses = read_table(files.senses) if files.senses else None
    errors = {
        pair: read_word_table(path, vocab.words)
        for pair, path in zip(params.pairs, files.errors, strict=True)
    }
    dimensions = dimensions_of(read_table(files.coverage, ["target"]))
    tables = word_tables(vocab, split, senses, errors, dimensions, params.seed)
    write_tables(Path(snakemake.output[0]).parent, tables)
