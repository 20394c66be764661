"""The step that joins column shards."""

from collections.abc import Sequence

import numpy as np

from countbridge._storage.fits import read_fit, write_fit


def join_shards(shards: Sequence[str], out: str) -> None:
    parts = [read_fit(shard) for shard in shards]
    joined = ((stop, np.hstack([part.weights(stop) for part in parts])) for stop in parts[0].stops)
    write_fit(out, joined, parts[0].l2, parts[0].passes)
