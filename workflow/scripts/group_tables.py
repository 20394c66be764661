"""Test whether related context words have similar rows in each map, and tabulate those rows."""

from pathlib import Path

from countbridge._io.tsv import write_tables
from countbridge._solvers.linear_map import read_fit
from countbridge._spaces.space import Space
from countbridge._studies.bollegala.components import component_rows
from countbridge._studies.bollegala.paper import primary_pair
from countbridge._studies.bollegala.word_tables import group_tables
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    fits = dict(zip(params.pairs, map(read_fit, inputs.fits), strict=True))
    vocab = read_vocab(inputs.vocab)
    tables = group_tables(vocab, fits, params.groups, params.figures, params.seed)
    pair = primary_pair(fits)
    target = Space(vocab.words, read_trained(inputs.targets[params.targets.index(pair[1])]))
    tables["group_components"] = component_rows(
        tables["group_rows"], fits[pair].map_after().weights, target, params.seed
    )
    write_tables(Path(snakemake.output[0]).parent, tables)
