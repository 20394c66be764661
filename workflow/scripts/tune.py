from countbridge._pipeline.fit_sgd import tune_pair
from countbridge._pipeline.pair import PairFiles
from countbridge._pipeline.step import step

with step(snakemake):
    files = PairFiles(snakemake.input.source, snakemake.input.target, snakemake.input.split)
    params = snakemake.params
    tune_pair(
        files,
        snakemake.output[0],
        **params.grid,
        columns=params.columns,
        seed=params.seed,
        code=params.code,
        threads=snakemake.threads,
    )
