from countbridge._pipeline.step import step
from countbridge._storage.atomic import write_text
from countbridge._storage.gensim_text import gensim_lines

with step(snakemake):
    write_text(snakemake.output[0], "".join(f"{line}\n" for line in gensim_lines()))
