"""Pick the held-out words outside every benchmark, and for a file of vectors among its own."""

import numpy as np

from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.catalogue import benchmark_words
from countbridge._studies.bollegala.pair import split_words, write_split
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained
from countbridge._workflow.step import paths_in, step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    words = read_vocab(files.vocab).words
    own = map(load_benchmark, paths_in(files.own_benchmarks))
    reserved = benchmark_words().union(*(benchmark.words for benchmark in own))
    rows = np.arange(len(words))
    if files.vectors:
        rows = rows[read_trained(files.vectors).any(axis=1)]
    sizes = params.validation, params.test
    split = split_words([words[row] for row in rows], reserved, *sizes, params.seed, params.further)
    write_split(snakemake.output[0], words, split.within(rows, len(words)))
