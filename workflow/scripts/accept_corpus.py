"""Put a corpus in place, now that it has proved usable."""

from pathlib import Path

from countbridge._io.atomic import link_folder, write_bytes
from countbridge._text.tokens import read_tokens
from countbridge._workflow.step import step

with step(snakemake):
    files = snakemake.input
    read_tokens(files.tokens)  # through their links, damage to the accepted tokens is damage here
    link_folder(files.tokens, snakemake.output.tokens)
    write_bytes(snakemake.output.vocab, Path(files.vocab).read_bytes())
