from types import SimpleNamespace

import numpy as np

from countbridge._io.checkpoints import Checkpoint


def test_save_interval_is_capped_at_15_minutes(tmp_path, monkeypatch):
    # Created at 0 s. The first save runs from 10 s to 310 s, and the second is 15 minutes later.
    clock = iter([0, 10, 310, 1210, 1211])
    monkeypatch.setattr(
        "countbridge._io.checkpoints.time", SimpleNamespace(monotonic=clock.__next__)
    )
    checkpoint = Checkpoint(tmp_path / "state", "key")
    for passes in 1, 2:
        checkpoint.save_if_due({"passes": np.array([passes])})
    assert checkpoint.load()["passes"].tolist() == [2]
