"""Tests of bad input, damaged files and killed runs."""

import os
import re
import resource
import signal
import subprocess
import time
from functools import partial

import pandas as pd
import pytest

pytestmark = [pytest.mark.workflow, pytest.mark.slow]


def error_lines(output):
    return [line for line in output.splitlines() if line.startswith("countbridge: error: ")]


def result_files(project):
    files = (file for file in project.results.rglob("*") if file.is_file())
    scratch = {"logs", "timings", "drafts", "settings.json"}
    return {file: file.read_bytes() for file in files if not scratch & set(file.parts)}


@pytest.mark.parametrize(
    ("text", "changes", "cause"),
    [
        (b"", {}, "is empty"),
        (b" \n\n", {}, "is empty"),
        (b"ok\ncaf\xe9", {}, "line 2"),
        (None, {"corpus": "gone.txt"}, "gone.txt: no such file"),
        (None, {"window": "wide"}, "`window`"),
        (None, {"min_count": 10**6}, "min"),
    ],
)
def test_bad_input_gives_one_error_and_preserves_results(study_copy, text, changes, cause):
    before = result_files(study_copy)
    if text is not None:
        study_copy.corpus.write_bytes(text)
    study_copy.configure(**changes)
    output = study_copy.run(succeeds=False)
    [error] = error_lines(output)
    assert cause in error
    assert "Traceback" not in output
    assert before.items() <= result_files(study_copy).items()


@pytest.mark.parametrize("damaged", ["explicit/win5/log/data.npy", "vocab.tsv"])
def test_damaged_file_is_named_in_error(study_copy, damaged):
    file = study_copy.results / damaged
    content, before = bytearray(file.read_bytes()), file.stat()
    content[content.rindex(b"e")] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    output = study_copy.run("results/lee_e/pairs/log/sgns/errors.tsv", "--force", succeeds=False)
    [error] = error_lines(output)
    assert f"{damaged}: is damaged" in error


def test_full_disk_gives_error_and_no_partial_output(study_copy):
    """A file size limit simulates the full disk."""
    target = "results/lee_e/explicit/win5/log"
    expected_bytes = (study_copy.folder / target / "data.npy").read_bytes()

    def error_at_size_limit(size):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        [error] = error_lines(study_copy.run(target, "--force", succeeds=False, preexec_fn=limit))
        return error

    assert ".snakemake: cannot be written" in error_at_size_limit(0)
    assert re.search(
        f"{target}: .*cannot be written", error_at_size_limit(len(expected_bytes) // 2)
    )
    assert not (study_copy.folder / target).exists()
    assert not list(study_copy.results.rglob(".partial-*"))
    study_copy.run(target)
    assert (study_copy.folder / target / "data.npy").read_bytes() == expected_bytes


def wait_for_stage(run, logs, stages):
    """Wait for any of these stages to start, and return those that have. Their order varies."""
    while not (started := {stage for stage in stages if any(logs.glob(stage))}):
        assert run.poll() is None, f"the run ended before {stages}"
        time.sleep(0.02)
    return started


def test_run_killed_in_each_stage_gives_same_tables(study, tmp_path):
    """The run also uses different shard and thread counts, and a folder name with a space."""
    project = study.copy(tmp_path / "my project", results=False)
    project.configure(
        sources=["log"], targets=["sgns"], threads=2, counts={"shards": 2}, fit={"shards": 3}
    )
    targets = [f"results/lee_e/tables/{name}.tsv" for name in ("rmse", "benchmarks")]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    stages = {"count_shard/*.log", "train/sgns.log", "fit_shard/*.log"}
    while stages:
        run = subprocess.Popen(project.command(*targets), start_new_session=True, **quiet)
        try:
            stages -= wait_for_stage(run, project.results / "logs", stages)
            if not stages:
                os.killpg(run.pid, signal.SIGSTOP)  # keep it alive while the next run starts
                assert "cannot be locked" in project.run(*targets, succeeds=False)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
        assert list((project.folder / ".snakemake/locks").iterdir())
    project.run(*targets)
    for name in ("rmse", "hyperparameters", "benchmarks"):
        expected = study.table(name).query("source in ('log', 'none') and target == 'sgns'")
        expected = expected.reset_index(drop=True)  # a column with only zeros is read as integers
        pd.testing.assert_frame_equal(
            project.table(name), expected, check_dtype=False, check_exact=True
        )
    assert not list(project.results.rglob(".partial-*"))


def test_numeric_name_works_with_suggested_quoting(first_study):
    error = first_study.run("-n", "--config", "name=2020_01", succeeds=False)
    assert "--config 'name=!!str 2020_01'" in error
    assert "results/2020_01/" in first_study.run("-n", "--config", "name=!!str 2020_01")
