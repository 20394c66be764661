"""The default run on 2 cores, and the same with native trainers, beside an earlier release's.

With --quick, it times the preset `quick` in their place, three times on each side.

Each starts from a fresh copy of its commit, so compiling the kernels is timed. Installing the
environments is not. It needs Linux, git, a network, 15 GB of disk and about an hour.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import _common
import pandas as pd
import psutil

NATIVE = ["--config", "training={backend: native}"]
QUICK = ["--configfile", "workflow/presets/quick.yaml"]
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
    parser.add_argument("--peer", default="37a0f90", help="a git revision")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the runs")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    ours = subprocess.check_output(
        ["git", "rev-parse", "HEAD"], cwd=_common.ROOT, text=True
    ).strip()
    # The peer runs in the middle, so that a drift in the machine's speed shows on both sides of it.
    runs = {"native": (ours, NATIVE), "peer": (arguments.peer, []), "default": (ours, [])}
    if arguments.quick:
        sides = {"peer": (arguments.peer, QUICK), "quick": (ours, QUICK)}
        runs = {f"{side} {turn}": run for turn in (1, 2, 3) for side, run in sides.items()}
    costs = {}
    with tempfile.TemporaryDirectory() as name:
        folder = (arguments.keep or Path(name)).resolve()
        for label, (revision, options) in runs.items():
            costs[label] = whole_run(
                revision, options, folder / label.replace(" ", "_"), folder / revision
            )
            print(f"{label}: {costs[label]['seconds']:.0f} s", flush=True)
    peer = statistics.mean(row["seconds"] for run, row in costs.items() if run.startswith("peer"))
    _common.show(
        [{"run": run, "ratio": row["seconds"] / peer, **row} for run, row in costs.items()]
    )


if __name__ == "__main__":
    main()
