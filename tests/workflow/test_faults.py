"""Bad input, damaged files and killed runs."""

import os
import signal
import subprocess
import time

import pytest

pytestmark = pytest.mark.workflow


def errors_in(output):
    return [line for line in output.splitlines() if line.startswith("countbridge: error: ")]


def kept_files(project):
    files = (file for file in project.results.rglob("*") if file.is_file())
    scratch = {"logs", "timings", "drafts"}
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
def test_bad_input_gives_one_error_and_loses_nothing(copy, text, changes, cause):
    before = kept_files(copy)
    if text is not None:
        copy.corpus.write_bytes(text)
    copy.configure(**changes)
    output = copy.run(succeeds=False)
    [error] = errors_in(output)
    assert cause in error
    assert "Traceback" not in output
    assert kept_files(copy) == before


def test_a_damaged_file_is_named(copy):
    values = copy.results / "explicit/win5/log/data.npy"
    content = bytearray(values.read_bytes())
    content[len(content) // 2] ^= 1
    values.write_bytes(content)
    output = copy.run("results/lee_e/pairs/log/sgns/errors.tsv", "--force", succeeds=False)
    [error] = errors_in(output)
    assert "explicit/win5/log/data.npy: is damaged" in error


def next_to_start(run, logs, stages):
    """Snakemake may count first or train first."""
    while not (started := {stage for stage in stages if any(logs.glob(stage))}):
        assert run.poll() is None, f"the run ended before {stages}"
        time.sleep(0.02)
    return started


def test_a_run_killed_in_each_stage_finishes_with_the_same_tables(study, tmp_path):
    """With other numbers of shards and threads too, and in a folder with a space in its name."""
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
            stages -= next_to_start(run, project.results / "logs", stages)
            if not stages:
                os.killpg(run.pid, signal.SIGSTOP)  # alive, however long the next run takes
                assert "cannot be locked" in project.run(*targets, succeeds=False)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
        assert list((project.folder / ".snakemake/locks").iterdir())
    project.run(*targets)
    for name in ("rmse", "hyperparameters", "benchmarks"):
        expected = study.table(name).query("source in ('log', 'none') and target == 'sgns'")
        assert project.table(name).equals(expected.reset_index(drop=True))
    assert not list(project.results.rglob(".partial-*"))
