from countbridge._pipeline.coerce import build
from countbridge._pipeline.step import step
from countbridge._pipeline.train_output import save_trained
from countbridge._storage.matrices import read_explicit
from countbridge._training.specs import TrainSpec
from countbridge._training.svd import decompose

with step(snakemake):
    spec = build(TrainSpec, snakemake.params.spec)
    model = decompose(read_explicit(snakemake.input.matrix), spec.dim, spec.seed)
    save_trained(snakemake.output[0], model, spec, snakemake.input.vocab)
