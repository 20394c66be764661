from countbridge._pipeline.coerce import build
from countbridge._pipeline.levy.score import score_model
from countbridge._pipeline.levy.setting import Setting
from countbridge._pipeline.step import step

with step(snakemake):
    files, [out] = snakemake.input, snakemake.output
    settings = [build(Setting, values) for values in snakemake.params.settings]
    score_model(files.model, settings, files.vocab, files.benchmarks, out, snakemake.threads)
