"""Download a public corpus into the cache, and verify its checksum."""

from pathlib import Path

from countbridge._io.downloads import locate
from countbridge._text.files import DOWNLOADS
from countbridge._workflow.step import step

with step(snakemake):
    by_name = {file.name: file for file in DOWNLOADS.values()}
    locate(by_name[Path(snakemake.output[0]).name])
