"""Pick validation and test words, outside every benchmark."""

from countbridge._benchmarks.catalogue import benchmark_words
from countbridge._benchmarks.loading import load_benchmark
from countbridge._studies.bollegala.split import split_words, write_split
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    words = read_vocab(files.vocab).words
    reserved = benchmark_words().union(*(load_benchmark(path).words for path in files[1:]))
    split = split_words(words, reserved, params.validation, params.test, params.seed)
    write_split(snakemake.output[0], words, split)
