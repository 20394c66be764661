from countbridge._pipeline.fit_exact import fit_exact
from countbridge._pipeline.pair import PairFiles
from countbridge._pipeline.step import step

with step(snakemake):
    files = PairFiles(snakemake.input.source, snakemake.input.target, snakemake.input.split)
    params = dict(snakemake.params.items())
    fit_exact(files, snakemake.output[0], threads=snakemake.threads, **params)
