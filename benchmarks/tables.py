"""The memory and time of reading a table as Parquet and as Arrow, beside CSV, as its rows grow.

The default corpus is cut into 100,000 rows, and then each is repeated ten times with its words
shuffled. Each file has its writer's defaults. The command is `countbridge count`. It needs Linux.
"""

import random
import tempfile
from pathlib import Path

import _common
import pandas as pd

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
                cost = _common.cost(
                    *(_common.ROOT / "src", "count", "--corpus", file, "--field", "text"),
                    *("--window", 1, "--memory", "400MB", "--out", Path(folder, "counts")),
                )
                rows.append({"rows": len(frame), "file": suffix, **cost})
    _common.show(rows)


if __name__ == "__main__":
    main()
