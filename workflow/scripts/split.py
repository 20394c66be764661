"""Split the vocabulary into training and held-out words.

Benchmark words are never used as validation or test words. If the target embedding comes from the
user's file, only words that have a vector in that file are used.
"""

import numpy as np

from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.catalogue import benchmark_words
from countbridge._studies.bollegala.migrations import recover_legacy_split
from countbridge._studies.bollegala.pair import WordOrder, WordSplit, split_words, write_split
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    words = read_vocab(inputs.vocab).words
    user_benchmarks = map(load_benchmark, params.user_benchmarks)
    reserved = benchmark_words().union(*(benchmark.words for benchmark in user_benchmarks))
    rows = np.arange(len(words))
    if inputs.vectors:
        rows = rows[read_trained(inputs.vectors).any(axis=1)]

    def make_split(order: WordOrder | None = None) -> WordSplit:
        covered_words = [words[row] for row in rows]
        split = split_words(covered_words, reserved, **params.sizes, seed=params.seed, order=order)
        return split.to_full_vocabulary(rows, len(words))

    [out] = snakemake.output
    write_split(out, words, recover_legacy_split(out, make_split, params.seed) or make_split())
