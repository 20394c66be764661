"""Download the benchmarks that are not on disk, and warn of any that cannot be fetched."""

from countbridge._errors import warn
from countbridge._evaluation.downloads import missing_benchmarks
from countbridge._workflow.step import step

with step(snakemake):
    if missing := missing_benchmarks(snakemake.params.benchmarks, download=True):
        print(*missing.values(), sep="\n")
        warn(f"could not get {', '.join(missing)}; {snakemake.log[0]} says how to supply them")
