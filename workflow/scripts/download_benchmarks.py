"""Download the missing benchmarks, and warn about any that cannot be downloaded."""

from countbridge._errors import warn
from countbridge._evaluation.downloads import missing_benchmarks
from countbridge._workflow.step import step

with step(snakemake):
    if missing := missing_benchmarks(snakemake.params.benchmarks, download=True):
        print(*missing.values(), sep="\n")
        warn(f"could not download {', '.join(missing)}; see {snakemake.log[0]} for instructions")
