"""Write methods.json, which names the fitting and scoring methods of this release.

Checkpoints of unfinished fits are deleted, because they may come from an older release's methods.
"""

import json
import shutil
from pathlib import Path

from countbridge._io.atomic import write_text
from countbridge._workflow.step import step

RECORD = {
    "format": "countbridge.methods",
    "version": 1,
    "sgd": "Vowpal Wabbit's default update",
    "exact": "ridge regression",
    "unit": "ridge regression on rows of unit length, with an intercept and scaled columns",
    "levy": "CosMul with the epsilon of hyperwords",
}

with step(snakemake):
    out = Path(snakemake.output[0])
    for checkpoint in list(out.parent.glob("**/pairs/*/*/*/*.checkpoint")):
        if checkpoint.stem != "exact":  # the exact solver is unchanged, and may be running
            shutil.rmtree(checkpoint)
    write_text(out, json.dumps(RECORD, indent=1) + "\n")
