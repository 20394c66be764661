"""Measure the time and peak memory of reading a corpus from CSV, Parquet and Arrow (Linux only).

The default corpus is split into 100,000 rows. For a larger table, each row is repeated ten times
with its words shuffled. Files are written with pandas' defaults, and each is tokenised in a
separate process.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import _common
import pandas as pd

READ_SCRIPT = """
import pathlib, sys, time
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
start = time.perf_counter()
tokenize_corpus(sys.argv[1], TextSpec(field="text"))
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - start, int(peak) * 1.024e-3)
"""
WRITERS = {"csv": "to_csv", "parquet": "to_parquet", "arrow": "to_feather"}


def main() -> None:
    arguments = _common.parser(__doc__).parse_args()
    documents, rng, rows = (
        _common.split_into_documents(arguments.corpus, 100_000),
        random.Random(0),
        [],
    )
    with tempfile.TemporaryDirectory() as folder:
        for n_copies in 1, 10:
            shuffled = (
                rng.sample(tokens, len(tokens)) for _ in range(n_copies) for tokens in documents
            )
            frame = pd.DataFrame({"text": map(" ".join, shuffled)})
            for suffix, writer in WRITERS.items():
                getattr(frame, writer)(file := Path(folder, f"corpus.{suffix}"))
                stdout = subprocess.check_output([sys.executable, "-c", READ_SCRIPT, file])
                seconds, peak = map(float, stdout.split())
                rows.append(
                    {"rows": len(frame), "file": suffix, "seconds": seconds, "peak_mb": peak}
                )
    _common.print_table(rows)


if __name__ == "__main__":
    main()
