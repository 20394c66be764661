"""Copy the tokens and vocabulary out of drafts/, now that the corpus has passed its checks."""

from pathlib import Path

from countbridge._io.atomic import link_folder, write_bytes
from countbridge._text.tokens import read_tokens
from countbridge._workflow.step import step

with step(snakemake):
    inputs = snakemake.input
    # Verify the draft first. Its files are hard links to those in tokens/, so any damage to an
    # earlier tokens/ has also damaged the draft.
    read_tokens(inputs.tokens)
    link_folder(inputs.tokens, snakemake.output.tokens)
    write_bytes(snakemake.output.vocab, Path(inputs.vocab).read_bytes())
