from countbridge._pipeline.split import make_split
from countbridge._pipeline.step import step

with step(snakemake):
    params = snakemake.params
    make_split(
        snakemake.input.vocab,
        snakemake.input[1:],
        snakemake.output[0],
        validation=params.validation,
        test=params.test,
        seed=params.seed,
    )
