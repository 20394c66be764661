from countbridge._pipeline.coerce import build
from countbridge._pipeline.levy.setting import Setting
from countbridge._pipeline.levy.summary import write_score_tables
from countbridge._pipeline.step import step

with step(snakemake):
    settings = [build(Setting, values) for values in snakemake.params.settings]
    out = dict(snakemake.output.items())
    write_score_tables(snakemake.input, settings, snakemake.params.seed, out)
