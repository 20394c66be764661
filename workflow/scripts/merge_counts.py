from countbridge._api.count import merge_count_folders
from countbridge._pipeline.step import step

with step(snakemake):
    memory = snakemake.resources.counting_bytes
    merge_count_folders(list(snakemake.input), snakemake.output[0], memory=memory)
