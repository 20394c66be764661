from countbridge._pipeline.errors import measure_errors
from countbridge._pipeline.pair import PairFiles
from countbridge._pipeline.step import step

with step(snakemake):
    inputs = snakemake.input
    measure_errors(
        PairFiles(inputs.source, inputs.target, inputs.split),
        snakemake.output[0],
        vocab=inputs.vocab,
        sgd=inputs.sgd,
        exact=inputs.exact or None,
        unit_source=inputs.unit_source,
        unit=inputs.unit,
        seed=snakemake.params.seed,
        threads=snakemake.threads,
    )
