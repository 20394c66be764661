from countbridge._pipeline.fit_sgd import fit_shard
from countbridge._pipeline.pair import PairFiles
from countbridge._pipeline.step import step

with step(snakemake):
    files = PairFiles(snakemake.input.source, snakemake.input.target, snakemake.input.split)
    fit_shard(
        files,
        snakemake.input.tuning,
        snakemake.output[0],
        shard=int(snakemake.wildcards.shard),
        without_benchmark_words=snakemake.wildcards.variant == "held_out",
        threads=snakemake.threads,
        **dict(snakemake.params.items()),
    )
