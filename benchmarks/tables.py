"""The memory and time of reading a table as Parquet and as Arrow, beside CSV, as its rows grow.

The default corpus is cut into 100,000 rows, and then each is repeated ten times with its words
shuffled. Each file has its writer's defaults. What is measured is tokenising, in a
process of its own. It needs Linux.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import _common
import pandas as pd

READ = """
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
    documents, rng, rows = _common.documents(arguments.corpus, 100_000), random.Random(0), []
    with tempfile.TemporaryDirectory() as folder:
        for copies in 1, 10:
            shuffled = (rng.sample(each, len(each)) for _ in range(copies) for each in documents)
            frame = pd.DataFrame({"text": map(" ".join, shuffled)})
            for suffix, writer in WRITERS.items():
                getattr(frame, writer)(file := Path(folder, f"corpus.{suffix}"))
                printed = subprocess.check_output([sys.executable, "-c", READ, file])
                seconds, peak = map(float, printed.split())
                rows.append(
                    {"rows": len(frame), "file": suffix, "seconds": seconds, "peak_mb": peak}
                )
    _common.show(rows)


if __name__ == "__main__":
    main()
