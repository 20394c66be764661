from countbridge._pipeline.coerce import build
from countbridge._pipeline.levy.setting import Setting
from countbridge._pipeline.levy.summary import write_map_tables
from countbridge._pipeline.step import step

with step(snakemake):
    sources = [build(Setting, values) for values in snakemake.params.sources]
    fits = dict(zip(sources, snakemake.input, strict=True))
    write_map_tables(fits, snakemake.params.seed, dict(snakemake.output.items()))
