"""Download a public corpus into the cache, and verify its checksum."""

from pathlib import Path

from countbridge._io.downloads import locate_file
from countbridge._text.files import DOWNLOADABLE_CORPORA
from countbridge._workflow.step import step

with step(snakemake):
    by_name = {file.name: file for file in DOWNLOADABLE_CORPORA.values()}
    locate_file(by_name[Path(snakemake.output[0]).name])
