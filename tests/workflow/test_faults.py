"""Bad input, damaged files and killed runs."""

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


def errors_in(output):
    return [line for line in output.splitlines() if line.startswith("countbridge: error: ")]


def kept_files(project):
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
def test_bad_input_gives_one_error_and_loses_nothing(copy, text, changes, cause):
    before = kept_files(copy)
    if text is not None:
        copy.corpus.write_bytes(text)
    copy.configure(**changes)
    output = copy.run(succeeds=False)
    [error] = errors_in(output)
    assert cause in error
    assert "Traceback" not in output
    assert before.items() <= kept_files(copy).items()


@pytest.mark.parametrize("damaged", ["explicit/win5/log/data.npy", "vocab.tsv"])
def test_a_damaged_file_is_named(copy, damaged):
    file = copy.results / damaged
    content, before = bytearray(file.read_bytes()), file.stat()
    content[content.rindex(b"e")] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    output = copy.run("results/lee_e/pairs/log/sgns/errors.tsv", "--force", succeeds=False)
    [error] = errors_in(output)
    assert f"{damaged}: is damaged" in error


def test_a_full_disk_names_the_output_and_leaves_no_part_of_it(copy):
    """A limit on the size of files stands in for the disk."""
    target = "results/lee_e/explicit/win5/log"
    whole = (copy.folder / target / "data.npy").read_bytes()

    def error_with_room_for(size):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        [error] = errors_in(copy.run(target, "--force", succeeds=False, preexec_fn=limit))
        return error

    assert ".snakemake: cannot be written" in error_with_room_for(0)
    assert re.search(f"{target}: .*cannot be written", error_with_room_for(len(whole) // 2))
    assert not (copy.folder / target).exists()
    assert not list(copy.results.rglob(".partial-*"))
    copy.run(target)
    assert (copy.folder / target / "data.npy").read_bytes() == whole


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
        expected = expected.reset_index(drop=True)  # a column with only zeros is read as integers
        pd.testing.assert_frame_equal(
            project.table(name), expected, check_dtype=False, check_exact=True
        )
    assert not list(project.results.rglob(".partial-*"))


def test_a_name_of_digits_keeps_its_text_once_it_is_given_as_advised(first_study):
    error = first_study.run("-n", "--config", "name=2020_01", succeeds=False)
    assert "--config 'name=!!str 2020_01'" in error
    assert "results/2020_01/" in first_study.run("-n", "--config", "name=!!str 2020_01")
