from countbridge._pipeline.packaged_corpus import export_corpus
from countbridge._pipeline.step import step

with step(snakemake.log):
    export_corpus(snakemake.params.corpus, snakemake.output[0])
