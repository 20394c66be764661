from countbridge._pipeline.coerce import build
from countbridge._pipeline.step import step
from countbridge._pipeline.train_output import save_trained
from countbridge._storage.counts import read_counts
from countbridge._training.glove_native import train_glove
from countbridge._training.specs import TrainSpec

with step(snakemake):
    spec = build(TrainSpec, snakemake.params.spec)
    model = train_glove(*read_counts(snakemake.input.counts), spec, snakemake.threads)
    save_trained(snakemake.output[0], model, spec, snakemake.input.vocab)
