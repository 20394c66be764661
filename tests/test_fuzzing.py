import pytest
from fuzzing import PARSERS, fuzz_once


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_file_gives_a_sound_result_or_one_error(name, tmp_path):
    outcomes = {fuzz_once(name, seed, tmp_path) for seed in range(150)}
    assert outcomes == {True, False}
