"""Time `countbridge count` on real files, beside an earlier revision. It needs Linux and git.

The two take turns, and the shortest time of each counts, so that compiling does not.
"""

import argparse
import filecmp
import shutil
import tempfile
from pathlib import Path

import _common

TURNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="a git revision")
    parser.add_argument("corpora", nargs="+", help="each a file, a folder or a quoted glob")
    arguments, rows = parser.parse_args(), []
    for corpus in arguments.corpora:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _common.unpack(arguments.peer, folder)
            sources, costs = {"ours": _common.ROOT / "src", "peer": folder / "src"}, {}
            for side in TURNS * list(sources):
                shutil.rmtree(folder / side, ignore_errors=True)
                options = "--min-count", 20, "--skip-bad-bytes", "--out", folder / side
                cost = _common.cost(sources[side], "count", "--corpus", corpus, *options)
                costs[side] = min(cost, costs.get(side, cost), key=lambda each: each["seconds"])
            is_same = filecmp.cmp(folder / "ours/counts.npz", folder / "peer/counts.npz", False)
        ours, peer = costs["ours"], costs["peer"]["seconds"]
        ratios = {"peer": peer, "ratio": ours["seconds"] / peer, "same counts": is_same}
        rows.append({"corpus": corpus, **ours, **ratios})
    _common.show(rows)


if __name__ == "__main__":
    main()
