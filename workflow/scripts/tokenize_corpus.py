from countbridge._api.corpus import store_tokens
from countbridge._pipeline.coerce import build
from countbridge._pipeline.step import step
from countbridge._specs import TextSpec

with step(snakemake):
    text = build(TextSpec, snakemake.params.text)
    store_tokens(list(snakemake.input), text, snakemake.output[0], snakemake.threads)
