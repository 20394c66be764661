"""Time end-to-end runs of the workflow on 2 cores, and compare with an earlier revision.

Each run starts from a fresh copy of its commit, so the time includes compiling the kernels. It
excludes installing the environments. This needs Linux, git, network access and 15 GB of disk.
"""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import _common
import pandas as pd
import psutil

RUNS = {
    "quick": ["--configfile", "workflow/presets/quick.yaml"],
    "short": ["--config", "training={backend: native}", "fit={curve_passes: 64}"],
    "default": [],
    "levy": ["levy"],
    "beyond": ["beyond"],
}
SECONDS_BETWEEN_SAMPLES = 2


def descendants_memory(process: psutil.Process) -> int:
    """Return the total proportional set size (PSS) of a process's descendants, in bytes."""
    total = 0
    for child in process.children(recursive=True):
        with suppress(psutil.Error):  # a job may exit while it is being sampled
            total += child.memory_full_info().pss
    return total


def measure_run(revision: str, options: list[str], folder: Path, tools: Path) -> dict[str, float]:
    """Run a revision's workflow, and return its time, peak memory, disk usage and test RMSE."""
    _common.extract_revision(revision, folder)
    command = [str(folder / "run"), "--cores", "2", *options]
    env = os.environ | {"COUNTBRIDGE_HOME": str(tools)}
    with (folder / "run.log").open("w") as log:
        streams = {"stdout": log, "stderr": log}
        subprocess.check_call([*command, "--conda-create-envs-only"], env=env, **streams)
        start, peak = time.perf_counter(), 0
        run = subprocess.Popen(command, env=env, **streams)
        while run.returncode is None:
            peak = max(peak, descendants_memory(psutil.Process()))
            with suppress(subprocess.TimeoutExpired):
                run.wait(SECONDS_BETWEEN_SAMPLES)
    seconds = time.perf_counter() - start
    if run.returncode:
        raise SystemExit((folder / "run.log").read_text()[-3000:])
    stats = [file.stat() for file in folder.glob("results/**/*") if file.is_file()]
    size = sum({stat.st_ino: stat.st_size for stat in stats}.values())  # count hard links once
    measures = {"seconds": seconds, "peak_gb": peak / 1e9, "disk_gb": size / 1e9}
    for table in folder.glob("results/*/tables/rmse.tsv"):  # only the Bollegala study writes it
        errors = pd.read_csv(table, sep="\t")
        errors = errors.query("target == 'sgns' and method == 'sgd' and split == 'test'")
        measures |= {f"{row.source}_rmse": row.rmse for row in errors.itertuples()}
    return measures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="git revision to compare with")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--keep", type=Path, help="new folder in which to keep the runs")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = (arguments.keep or Path(name)).resolve()
        for run in arguments.runs:
            current = measure_run("HEAD", RUNS[run], folder / run, _common.TOOLS)
            rows.append({"run": run, "by": "HEAD", **current})
            if revision := arguments.peer:
                baseline = measure_run(
                    revision, RUNS[run], folder / f"{run}_{revision}", folder / "tools"
                )
                rows[-1]["ratio"] = current["seconds"] / baseline["seconds"]
                rows.append({"run": run, "by": revision, **baseline})
    _common.print_table(rows)


if __name__ == "__main__":
    main()
