"""Estimate each preset's cost from the model in _job_costs.py. Nothing is measured.

A dry run lists the jobs. Peak memory is estimated for GloVe training, which is the largest job in
scale.py.
"""

import re
import subprocess

import _common
import yaml
from _job_costs import estimate_size, job_megabytes, job_seconds

from countbridge._workflow.plan import make_plan
from countbridge._workflow.sweep import Sweep

TOKENS = {"text8": 17e6, "ecco": 68.5e6, "wikitext103": 103e6, "paper": 2e9}
GLOVE_MB, GLOVE_BYTES_PER_NONZERO, GLOVE_BYTES_PER_WEIGHT = 200, 27, 16


def estimate(preset: str) -> dict[str, object]:
    file = _common.ROOT / "workflow" / "presets" / f"{preset}.yaml"
    command = [
        "./run",
        "--dry-run",
        "--configfile",
        file,
        "--config",
        "corpus=README.md",
        "name=none",
    ]
    dry_run = subprocess.run(command, cwd=_common.ROOT, capture_output=True, text=True, check=True)
    plan = make_plan(Sweep(yaml.safe_load(file.read_text()) | {"corpus": "README.md"}))
    size, seconds, megabytes = estimate_size(TOKENS[preset], plan), 0.0, 0.0
    for rule, job in re.findall(r"(?m)^(?:local)?rule (\w+):((?:\n .*)*)", dry_run.stdout):
        line = job.partition("wildcards: ")[2].partition("\n")[0]
        wildcards = dict(re.findall(r"(\w+)=([^,]*)", line))
        seconds += job_seconds(rule, wildcards, plan, size)
        megabytes += job_megabytes(rule, plan, size)
    weights_mb = GLOVE_BYTES_PER_WEIGHT * size.words * plan.config.dimensions
    return {
        "preset": preset,
        "million non-zeros": size.nonzeros,
        "core-hours": seconds / 3600,
        "largest job, GB": (GLOVE_MB + GLOVE_BYTES_PER_NONZERO * size.nonzeros + weights_mb) / 1000,
        "disk, GB": megabytes / 1000,
    }


if __name__ == "__main__":
    _common.print_table(list(map(estimate, TOKENS)))
