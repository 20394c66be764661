from countbridge._pipeline.coerce import build
from countbridge._pipeline.step import step
from countbridge._pipeline.train_word2vec import word2vec_step
from countbridge._training.specs import TrainSpec

with step(snakemake):
    spec, files = build(TrainSpec, snakemake.params.spec), snakemake.input
    word2vec_step(files.tokens, files.vocab, spec, snakemake.output[0], snakemake.threads)
