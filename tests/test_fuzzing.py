import pytest
from fuzzing import PARSERS, fuzz_once


@pytest.mark.parametrize("name", PARSERS)
def test_mutated_file_is_parsed_or_cleanly_rejected(name, tmp_path):
    outcomes = {fuzz_once(name, seed, tmp_path) for seed in range(150)}
    assert outcomes == {True, False}
