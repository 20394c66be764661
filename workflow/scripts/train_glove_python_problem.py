from countbridge._pipeline.coerce import build
from countbridge._pipeline.step import step
from countbridge._storage.counts import read_counts
from countbridge._storage.glove_python import write_problem
from countbridge._training.specs import TrainSpec

with step(snakemake):
    spec = build(TrainSpec, snakemake.params.spec)
    write_problem(snakemake.output[0], *read_counts(snakemake.input[0]), spec)
