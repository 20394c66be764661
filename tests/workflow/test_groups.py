"""What a group of tiny steps asks of a cluster, seen by a stand-in that refuses every job."""

import os
import re

import pytest

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

PROFILE = ("--profile=profiles/cluster-generic", "--retries=0", "--seconds-between-status-checks=1")


@pytest.fixture
def first_request(copy, tmp_path):
    sbatch = tmp_path / "sbatch"
    sbatch.write_text('#!/bin/sh\necho "asked for $*"; exit 1\n')
    sbatch.chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "COUNTBRIDGE_SCHEDULER": "slurm"}

    def request(*arguments):
        output = copy.run(*arguments, *PROFILE, succeeds=False, env=env)
        asked = re.search(r"asked for .* -c (\d+) --mem=(\d+) -t (\d+)", output)
        return tuple(map(int, asked.groups()))

    return request


def test_like_steps_take_turns_on_one_core(first_request):
    assert first_request("--forcerun", "weigh") == (1, 800, 3 * 6)


def test_a_cap_on_time_is_each_steps_own(first_request):
    assert first_request("--forcerun", "weigh", "--resources", "runtime=4") == (1, 800, 3 * 4)


def test_steps_count_whose_inputs_the_group_makes_itself(first_request, copy):
    (copy.results / "vocab.tsv").unlink()
    copy.configure(min_count=9)
    assert first_request() == (1, 1300, 11 + 5 + 20 + 5)
