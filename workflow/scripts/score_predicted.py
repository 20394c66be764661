from countbridge._pipeline.scores import score_predicted
from countbridge._pipeline.step import step

with step(snakemake):
    inputs = snakemake.input
    fits = {"in_sample": inputs.in_sample, "held_out": inputs.held_out}
    score_predicted(
        inputs.source, fits, inputs.vocab, inputs.benchmarks, snakemake.output[0], snakemake.threads
    )
