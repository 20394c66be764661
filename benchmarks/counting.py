"""Time `countbridge count` on real files against an earlier revision. Requires Linux and git.

The two revisions run alternately. The fastest run of each is reported, which excludes compilation.
"""

import argparse
import filecmp
import shutil
import tempfile
from pathlib import Path

import _common

REPEATS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", help="git revision to compare with")
    parser.add_argument("corpora", nargs="+", help="files, folders or quoted globs")
    arguments, rows = parser.parse_args(), []
    for corpus in arguments.corpora:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _common.extract_revision(arguments.baseline, folder)
            sources, costs = {"ours": _common.ROOT / "src", "baseline": folder / "src"}, {}
            for version in REPEATS * list(sources):
                shutil.rmtree(folder / version, ignore_errors=True)
                options = "--min-count", 20, "--skip-bad-bytes", "--out", folder / version
                cost = _common.measure_command(
                    sources[version], "count", "--corpus", corpus, *options
                )
                costs[version] = min(cost, costs.get(version, cost), key=lambda run: run["seconds"])
            is_same = filecmp.cmp(folder / "ours/counts.npz", folder / "baseline/counts.npz", False)
        ours, baseline = costs["ours"], costs["baseline"]["seconds"]
        ratios = {"baseline": baseline, "ratio": ours["seconds"] / baseline, "same counts": is_same}
        rows.append({"corpus": corpus, **ours, **ratios})
    _common.print_table(rows)


if __name__ == "__main__":
    main()
