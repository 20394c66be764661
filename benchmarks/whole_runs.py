"""Whole runs of the first study on 2 cores, beside those of an earlier revision.

Each starts from a fresh copy of its commit, so compiling the kernels is timed. Installing the
environments is not. It needs Linux, git, a network and 15 GB of disk.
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
}
SECONDS_BETWEEN_SAMPLES = 2


def shared_memory_once(process: psutil.Process) -> int:
    """Bytes in use by a process's descendants, with each shared page counted once."""
    total = 0
    for child in process.children(recursive=True):
        with suppress(psutil.Error):  # a job may end while it is read
            total += child.memory_full_info().pss
    return total


def whole_run(revision: str, options: list[str], folder: Path, tools: Path) -> dict[str, float]:
    _common.unpack(revision, folder)
    command = [str(folder / "run"), "--cores", "2", *options]
    variables = os.environ | {"COUNTBRIDGE_HOME": str(tools)}
    with (folder / "run.log").open("w") as log:
        streams = {"stdout": log, "stderr": log}
        subprocess.check_call([*command, "--conda-create-envs-only"], env=variables, **streams)
        start, peak = time.perf_counter(), 0
        run = subprocess.Popen(command, env=variables, **streams)
        while run.returncode is None:
            peak = max(peak, shared_memory_once(psutil.Process()))
            with suppress(subprocess.TimeoutExpired):
                run.wait(SECONDS_BETWEEN_SAMPLES)
    seconds = time.perf_counter() - start
    if run.returncode:
        raise SystemExit((folder / "run.log").read_text()[-3000:])
    errors = pd.read_csv(next(folder.glob("results/*/tables/rmse.tsv")), sep="\t")
    errors = errors.query("target == 'sgns' and method == 'sgd' and split == 'test'")
    rmse = {f"{row.source}_rmse": row.rmse for row in errors.itertuples()}
    return {"seconds": seconds, "peak_gb": peak / 1e9, **rmse}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a git revision")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the runs")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = (arguments.keep or Path(name)).resolve()
        for run in arguments.runs:
            ours = whole_run("HEAD", RUNS[run], folder / run, _common.TOOLS)
            rows.append({"run": run, "by": "HEAD", **ours})
            if peer := arguments.peer:
                theirs = whole_run(peer, RUNS[run], folder / f"{run}_{peer}", folder / "tools")
                rows[-1]["ratio"] = ours["seconds"] / theirs["seconds"]
                rows.append({"run": run, "by": peer, **theirs})
    _common.show(rows)


if __name__ == "__main__":
    main()
