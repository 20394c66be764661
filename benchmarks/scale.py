"""Measure time, peak memory and disk usage of each stage of the Bollegala study on a large corpus.

The workflow runs with the paper's settings, but with only one pair, one epoch per model and a few
SGD passes. This needs Linux, git, and 25 GB of disk for 400 million tokens.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import _common
import pandas as pd

from countbridge._counting.stored import read_explicit

PASSES = 4
CONFIG = {
    "name": "large",
    "text": {"skip_bad_bytes": True},
    "min_count": 20,
    "dimensions": 300,
    "threads": 2,
    "sources": ["log"],
    "targets": ["sgns"],
    "training": {"backend": "native", "epochs": 1},
    "fit": {"l2": [1e-4], "passes": [PASSES], "curve_passes": PASSES},
}
TARGETS = "all", "results/large/trained/cbow", "results/large/trained/glove"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", help="files, folders or globs")
    corpus = list(map(os.path.abspath, parser.parse_args().corpus))
    with tempfile.TemporaryDirectory() as name:
        _common.extract_revision("HEAD", folder := Path(name))
        (folder / "large.json").write_text(json.dumps(CONFIG | {"corpus": corpus}))
        subprocess.check_call(
            ["./run", *TARGETS, "--cores", "2", "--configfile", "large.json"],
            cwd=folder,
            env=os.environ | {"COUNTBRIDGE_HOME": str(_common.TOOLS)},
        )
        results, rows = folder / "results/large", []
        for file in sorted(results.glob("timings/**/*.tsv"), key=os.path.getmtime):
            job = pd.read_csv(file, sep="\t").iloc[0]
            costs = {"seconds": job["s"], "MiB": job["max_rss"]}
            rows.append({"job": file.relative_to(results / "timings").with_suffix(""), **costs})
        _common.print_table(rows)
        subprocess.check_call(["du", "--human-readable", "--max-depth=1"], cwd=results)
        source = read_explicit(results / "explicit/win5/log")
        print(f"{source.shape[0]:,} words, {source.nnz:,} non-zeros")
        print((results / "tables/corpus.tsv").read_text())


if __name__ == "__main__":
    main()
