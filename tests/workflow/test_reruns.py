"""Tests of which changes trigger which reruns."""

import hashlib
import os
import shutil
import signal
import subprocess
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from projects import count_jobs

pytestmark = pytest.mark.workflow
slow = pytest.mark.slow

VOCAB = "results/lee_e/vocab.tsv"


def n_training_jobs(jobs):
    return sum(count for rule, count in jobs.items() if rule.startswith("train"))


def replace_in(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def replace_keeping_size_and_mtime(file, write):
    """Replace a file with new content that has the same size and modification time."""
    before, new_file = file.stat(), file.with_name("draft")
    write(new_file)
    os.utime(new_file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert new_file.replace(file).stat().st_size == before.st_size


def test_replaced_corpus_with_same_size_and_mtime_reruns(pair_copy):
    text = pair_copy.corpus.read_text().replace("police", "sleuth")
    replace_keeping_size_and_mtime(pair_copy.corpus, lambda new_file: new_file.write_text(text))
    assert {"tokenize", "train_sgns", "fit_sgd", "provenance"} <= set(pair_copy.planned_jobs())


def test_vector_file_is_tracked_by_content(pair_copy, write_vectors):
    file, target = pair_copy.folder / "own.bin", "results/lee_e/vectors/own"
    write_vectors(file, seed=0)
    pair_copy.configure(targets=["own.bin"])
    pair_copy.run(target)
    file.touch()
    assert not pair_copy.planned_jobs(target)
    replace_keeping_size_and_mtime(file, lambda new_file: write_vectors(new_file, seed=1))
    assert pair_copy.planned_jobs(target) == {"import_vectors": 1}


def test_touched_corpus_and_edited_code_rerun_nothing(pair_copy):
    shutil.copyfile(pair_copy.corpus, pair_copy.folder / "copy").replace(pair_copy.corpus)
    module = pair_copy.folder / "src/countbridge/_io/folders.py"
    for file in (module, *pair_copy.folder.glob("workflow/scripts/*.py")):
        file.write_text(f"{file.read_text()}EDITED = True\n")
    assert "Nothing to be done" in pair_copy.run()


def test_edited_corpus_is_detected_without_snakemake_metadata(pair_copy):
    shutil.rmtree(pair_copy.folder / ".snakemake")
    replace_in(pair_copy.corpus, "police", "sleuth")
    assert pair_copy.planned_jobs(VOCAB)["tokenize"] == 1


def test_new_stage_version_reruns_only_that_stage(pair_copy):
    stages = pair_copy.folder / "src/countbridge/_workflow/stages.py"
    replace_in(stages, '"map": Stage(', '"map": Stage(1 + ')
    replace_in(
        pair_copy.folder / "src/countbridge/_text/spec.py",
        "    social:",
        "    new: int = 0\n    social:",
    )
    output = pair_copy.run("results/lee_e/pairs/ppmi/sgns/map")
    assert "(countbridge version); previous results archived in" in output
    assert count_jobs(pair_copy.log()) == {"save_map": 1}
    [archived] = pair_copy.results.glob("earlier/*/tables/rmse.tsv")
    assert archived.read_text() == pair_copy.tables()["rmse.tsv"]


def test_new_package_pin_reruns_only_provenance_and_report(pair_copy):
    replace_in(pair_copy.folder / "envs/compute.yaml", "tqdm==", "tqdm>=")
    assert set(pair_copy.planned_jobs()) == {"environment", "provenance", "report", "all"}


def test_file_names_resembling_wildcards_are_tracked(pair_copy):
    for name in ("b <draft>.txt", "b {draft}.txt"):
        (file := pair_copy.corpus.with_name(name)).write_text("zarvin " * 9)
    pair_copy.configure(corpus="mes textes", name="lee_e")
    pair_copy.run(VOCAB)
    assert "\nzarvin\t18\t" in (pair_copy.folder / VOCAB).read_text()
    file.write_text("zorvan " * 9)
    assert pair_copy.planned_jobs(VOCAB)["tokenize"] == 1


def test_killed_run_resumes_and_archives_only_complete_results(pair_copy):
    first, table = pair_copy.tables(), pair_copy.results / "tables/group_tests.tsv"
    before = table.stat().st_mtime_ns
    pair_copy.configure(
        groups={"days": ["monday", "friday", "sunday"], "men": ["he", "him", "his"]}
    )
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(pair_copy.command(), start_new_session=True, **quiet) as run:
        while not table.exists() or table.stat().st_mtime_ns == before:
            assert run.poll() is None
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGKILL)
    assert list(pair_copy.folder.glob(".snakemake/locks/*"))
    pair_copy.configure()
    pair_copy.run("results/lee_e/tables/claims.tsv")
    [archived] = pair_copy.results.glob("earlier/*")
    assert {file.name: file.read_text() for file in archived.glob("tables/*.tsv")} == first
    assert pair_copy.tables() == first


def test_dry_run_writes_no_results(one_pair, tmp_path):
    fresh = one_pair.copy(tmp_path / "project", results=False)
    env = os.environ | {"COUNTBRIDGE_DATA": str(tmp_path)}
    assert fresh.planned_jobs("--config", "corpus=text8", env=env)["download_corpus"] == 1
    assert not (fresh.folder / "results").exists()


@slow
def test_second_run_does_nothing(study):
    output = study.run()
    assert "Nothing to be done" in output
    assert "strict channel priorities" not in output


@slow
def test_single_map_target_builds_only_its_dependencies(study, tmp_path):
    fresh = study.copy(tmp_path / "project", results=False)
    plan = fresh.run("results/lee_e/pairs/log/glove/map", "--dry-run")
    assert "explicit/win5/log" in plan
    assert "trained/glove" in plan
    assert not [word for word in ("sgns", "cbow", "ppmi", "held_out", "exact") if word in plan]


@slow
def test_only_deleted_pair_is_refitted(study_copy):
    shutil.rmtree(study_copy.results / "pairs/ppmi/cbow")
    jobs = study_copy.planned_jobs()
    assert [jobs[rule] for rule in ("tune", "fit_sgd", "fit_exact", "fit_unit")] == [1, 2, 1, 1]
    assert jobs["save_map"] == 1
    assert not n_training_jobs(jobs) + jobs["weigh"]


@slow
def test_config_change_reruns_only_dependent_rules(study_copy):
    study_copy.configure(counts={"cds": 0.75})
    jobs = study_copy.planned_jobs()
    assert (jobs["weigh"], jobs["save_map"], jobs["count"], n_training_jobs(jobs)) == (2, 3, 0, 0)

    study_copy.configure(fit={"curve_passes": 8})
    jobs = study_copy.planned_jobs()
    assert (jobs["tune"], jobs["fit_sgd"]) == (0, 6)

    study_copy.configure(min_count=9)
    jobs = study_copy.planned_jobs()
    assert (jobs["tokenize"], jobs["vocabulary"], jobs["save_map"]) == (0, 1, 9)

    study_copy.configure(threads=2, counts={"memory": "1GB"})
    # The provenance and the report record the config.
    assert set(study_copy.planned_jobs()) == {"provenance", "report", "all"}


@slow
def test_new_trainer_version_retrains_only_its_models(study_copy):
    stages = study_copy.folder / "src/countbridge/_workflow/stages.py"
    replace_in(stages, '"gensim": Stage(', '"gensim": Stage(1 + ')
    jobs = study_copy.planned_jobs()
    assert (jobs["train_sgns"], jobs["train_cbow"], n_training_jobs(jobs), jobs["count"]) == (
        1,
        1,
        2,
        0,
    )


@slow
def test_native_backend_replaces_both_packages(study_copy):
    study_copy.configure(training={"backend": "native"})
    jobs = study_copy.planned_jobs()
    assert n_training_jobs(jobs) == 3
    assert not jobs["glove_python"] + jobs["tokenize"]


@slow
def test_added_benchmark_is_picked_up(study_copy, benchmark_data, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    env = os.environ | {"COUNTBRIDGE_DATA": str(data)}
    study_copy.configure(sources=["log"], targets=["cbow"], benchmarks=["ws", "men"])
    tables = [f"results/lee_e/tables/{name}.tsv" for name in ("benchmarks", "availability")]
    study_copy.run(*tables, env=env)
    assert set(study_copy.table("benchmarks")["benchmark"]) == {"ws"}
    assert "men.txt" in study_copy.table("availability").query("not available")["note"].item()

    shutil.copy(benchmark_data / "men.txt", data)
    study_copy.run(*tables, env=env)
    jobs = count_jobs(study_copy.log())
    # The two SGD fits are repeated to score the learning curve of `log`.
    assert (jobs["fit_sgd"], jobs["tune"], n_training_jobs(jobs)) == (2, 0, 0)
    assert set(study_copy.table("benchmarks")["benchmark"]) == {"ws", "men"}


@slow
def test_failed_download_warns_and_is_not_retried(study_copy, tmp_path):
    body = "".join(f"{word}\tpolice\t{i}\n" for i, word in enumerate(map(str, range(30)))).encode()
    (tmp_path / "mc.txt").write_bytes(body)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        digest = hashlib.sha256(body).hexdigest()
        (study_copy.folder / "src/countbridge/_evaluation/downloads.tsv").write_text(
            f"mc mc.txt {digest} {url}/mc.txt\nrg rg.txt {digest} {url}/gone.txt\n"
        )
        home = tmp_path / "home"
        home.mkdir()
        for name in ("launcher", "envs", "packages"):
            (home / name).symlink_to(Path(os.environ["COUNTBRIDGE_HOME"], name))
        env = os.environ | {"COUNTBRIDGE_HOME": str(home), "COUNTBRIDGE_DATA": str(home)}
        env |= {"COUNTBRIDGE_OFFLINE": "", "no_proxy": "127.0.0.1"}
        study_copy.configure(benchmarks=["mc", "rg"])
        target = "results/lee_e/tables/availability.tsv"
        assert "could not download rg;" in study_copy.run(target, env=env)
        server.shutdown()
    assert study_copy.table("availability")["available"].tolist() == [True, False]
    assert not study_copy.planned_jobs(target, env=env)
