import numpy as np
from scipy import stats

from countbridge._native.jit import shuffle_rows, splitmix


def test_splitmix_gives_its_published_outputs():
    outputs = [splitmix(np.uint64(1234567), step) for step in range(2)]
    assert outputs == [6457827717110365317, 3203168211198807973]


def test_every_order_is_as_likely_and_the_rest_of_a_row_stays():
    rows = np.tile(np.arange(6, dtype=np.float32), (24_000, 1))
    shuffle_rows(rows, 4, np.uint64(0))
    orders, counts = np.unique(rows, axis=0, return_counts=True)
    assert (np.sort(orders[:, :4]) == np.arange(4)).all()
    assert (orders[:, 4:] == [4, 5]).all()
    assert len(orders) == 24
    assert stats.chisquare(counts).pvalue > 0.01
