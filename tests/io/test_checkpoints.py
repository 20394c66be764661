from types import SimpleNamespace

import numpy as np

from countbridge._io.checkpoints import Checkpoint


def test_one_slow_save_delays_the_next_by_at_most_a_quarter_of_an_hour(tmp_path, monkeypatch):
    # Made at 0. The first save lasts from 10 to 310, and the second is offered 15 minutes later.
    clock = iter([0, 10, 310, 1210, 1211])
    monkeypatch.setattr(
        "countbridge._io.checkpoints.time", SimpleNamespace(monotonic=clock.__next__)
    )
    checkpoint = Checkpoint(tmp_path / "state", "key")
    for passes in 1, 2:
        checkpoint.offer({"passes": np.array([passes])})
    assert checkpoint.load()["passes"].tolist() == [2]
