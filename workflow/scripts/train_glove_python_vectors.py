from countbridge._pipeline.coerce import build
from countbridge._pipeline.step import step
from countbridge._pipeline.train_output import save_trained
from countbridge._storage.glove_python import read_solution
from countbridge._storage.vocab import read_vocab
from countbridge._training.specs import TrainSpec

with step(snakemake):
    spec, files = build(TrainSpec, snakemake.params.spec), snakemake.input
    model = read_solution(files.vectors, len(read_vocab(files.vocab)), spec.dim)
    save_trained(snakemake.output[0], model, spec, files.vocab)
