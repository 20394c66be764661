import pytest

from countbridge._native.lanes import LANES
from countbridge._training.spec import bollegala_spec
from countbridge._workflow.resources import memory, runtime, sgd_runtime, training_runtime


@pytest.fixture
def gigabyte_input(tmp_path):
    with (tmp_path / "matrix").open("wb") as file:
        file.truncate(10**9)
    return [str(tmp_path / "matrix")]


def test_requests_grow_with_input_size_and_attempt(gigabyte_input, tmp_path):
    assert [memory(100, 2)(None, gigabyte_input, attempt) for attempt in (1, 2)] == [2400, 3600]
    assert [runtime(5, 10)(None, gigabyte_input, attempt) for attempt in (1, 2)] == [15, 30]
    assert memory(100, 2)(None, [str(tmp_path)], 1) == pytest.approx(2400, abs=1)


def test_threads_reduce_sgd_runtime_until_one_tile_each(gigabyte_input):
    request = sgd_runtime(100, 4 * LANES)
    assert [request(None, gigabyte_input, 1, threads) for threads in (1, 2, 4, 8)] == [
        117,
        64,
        37,
        37,
    ]


def test_threads_reduce_training_runtime(gigabyte_input):
    request = training_runtime(lambda wildcards: bollegala_spec("sgns", 300))
    assert request(None, gigabyte_input, 1, 8) < request(None, gigabyte_input, 1, 1) / 3
