from countbridge._pipeline.save_map import save_map
from countbridge._pipeline.step import step

with step(snakemake):
    params = snakemake.params
    save_map(
        snakemake.output[0],
        **dict(snakemake.input.items()),
        text=params.text,
        context=params.context,
        weight=params.weight,
    )
