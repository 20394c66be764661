"""Pick the held-out words outside every benchmark, and for a file of vectors among its own."""

import numpy as np

from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.catalogue import benchmark_words
from countbridge._studies.bollegala.migrations import shuffled_split
from countbridge._studies.bollegala.pair import WordOrder, WordSplit, split_words, write_split
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    words = read_vocab(files.vocab).words
    own = map(load_benchmark, params.own_benchmarks)
    reserved = benchmark_words().union(*(benchmark.words for benchmark in own))
    rows = np.arange(len(words))
    if files.vectors:
        rows = rows[read_trained(files.vectors).any(axis=1)]

    def draw(order: WordOrder | None = None) -> WordSplit:
        known = [words[row] for row in rows]
        split = split_words(known, reserved, **params.sizes, seed=params.seed, order=order)
        return split.within(rows, len(words))

    [out] = snakemake.output
    write_split(out, words, shuffled_split(out, draw, params.seed) or draw())
