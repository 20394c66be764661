"""What reruns, and what does not."""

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
from projects import jobs_in

pytestmark = pytest.mark.workflow
slow = pytest.mark.slow

VOCAB = "results/lee_e/vocab.tsv"


def trains(jobs):
    return sum(count for rule, count in jobs.items() if rule.startswith("train"))


def replace_in(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def move_older_file_over(file, write):
    """The new file even has the same size and date."""
    before, draft = file.stat(), file.with_name("draft")
    write(draft)
    os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert draft.replace(file).stat().st_size == before.st_size


def test_another_corpus_of_the_same_size_and_date_is_read(tiny):
    text = tiny.corpus.read_text().replace("police", "sleuth")
    move_older_file_over(tiny.corpus, lambda draft: draft.write_text(text))
    assert {"tokenize", "train_sgns", "fit_sgd", "provenance"} <= set(tiny.planned())


def test_a_file_of_vectors_is_tracked_by_its_content(tiny, write_vectors):
    file, target = tiny.folder / "own.bin", "results/lee_e/vectors/own"
    write_vectors(file, seed=0)
    tiny.configure(targets=["own.bin"])
    tiny.run(target)
    file.touch()
    assert not tiny.planned(target)
    move_older_file_over(file, lambda draft: write_vectors(draft, seed=1))
    assert tiny.planned(target) == {"import_vectors": 1}


def test_a_touched_corpus_and_edited_code_rerun_nothing(tiny):
    shutil.copyfile(tiny.corpus, tiny.folder / "copy").replace(tiny.corpus)
    replace_in(tiny.folder / "src/countbridge/_io/folders.py", "_REMEDY", "_ADVICE")
    for file in tiny.folder.glob("workflow/scripts/*.py"):
        file.write_text(f"{file.read_text()}EDITED = True\n")
    assert "Nothing to be done" in tiny.run()


def test_an_edited_corpus_is_noticed_without_snakemakes_records(tiny):
    shutil.rmtree(tiny.folder / ".snakemake")
    replace_in(tiny.corpus, "police", "sleuth")
    assert tiny.planned(VOCAB)["tokenize"] == 1


def test_a_release_reruns_only_stages_with_a_new_version_and_keeps_the_findings(tiny):
    stages = tiny.folder / "src/countbridge/_workflow/stages.py"
    replace_in(stages, '"map": Stage(', '"map": Stage(1 + ')
    replace_in(
        tiny.folder / "src/countbridge/_text/spec.py",
        "    social:",
        "    new: int = 0\n    social:",
    )
    assert "(the version of countbridge) are kept in" in tiny.run(
        "results/lee_e/pairs/ppmi/sgns/map"
    )
    assert jobs_in(tiny.log()) == {"save_map": 1}
    [kept] = tiny.results.glob("earlier/*/tables/rmse.tsv")
    assert kept.read_text() == tiny.tables()["rmse.tsv"]


def test_a_new_pin_reruns_no_stage_but_the_report(tiny):
    replace_in(tiny.folder / "envs/compute.yaml", "tqdm==", "tqdm>=")
    assert set(tiny.planned()) == {"environment", "provenance", "report", "all"}


def test_files_that_are_named_like_wildcards_are_read_and_tracked(tiny):
    for name in ("b <draft>.txt", "b {draft}.txt"):
        (file := tiny.corpus.with_name(name)).write_text("zarvin " * 9)
    tiny.configure(corpus="mes textes", name="lee_e")
    tiny.run(VOCAB)
    assert "\nzarvin\t18\t" in (tiny.folder / VOCAB).read_text()
    file.write_text("zorvan " * 9)
    assert tiny.planned(VOCAB)["tokenize"] == 1


def test_a_killed_run_resumes_and_leaves_one_whole_run_in_earlier(tiny):
    first, table = tiny.tables(), tiny.results / "tables/group_tests.tsv"
    before = table.stat().st_mtime_ns
    tiny.configure(groups={"days": ["monday", "friday", "sunday"], "men": ["he", "him", "his"]})
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(tiny.command(), start_new_session=True, **quiet) as run:
        while not table.exists() or table.stat().st_mtime_ns == before:
            assert run.poll() is None
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGKILL)
    assert list(tiny.folder.glob(".snakemake/locks/*"))
    tiny.configure()
    tiny.run("results/lee_e/tables/claims.tsv")
    [kept] = tiny.results.glob("earlier/*")
    assert {file.name: file.read_text() for file in kept.glob("tables/*.tsv")} == first
    assert tiny.tables() == first


def test_reading_the_snakefile_writes_nothing(one_pair, tmp_path):
    fresh = one_pair.copy(tmp_path / "project", results=False)
    env = os.environ | {"COUNTBRIDGE_DATA": str(tmp_path)}
    assert fresh.planned("--config", "corpus=text8", env=env)["download_corpus"] == 1
    assert not (fresh.folder / "results").exists()


@slow
def test_a_second_run_does_nothing(study):
    output = study.run()
    assert "Nothing to be done" in output
    assert "strict channel priorities" not in output


@slow
def test_one_map_builds_only_what_it_needs(study, tmp_path):
    fresh = study.copy(tmp_path / "project", results=False)
    plan = fresh.run("results/lee_e/pairs/log/glove/map", "--dry-run")
    assert "explicit/win5/log" in plan
    assert "trained/glove" in plan
    assert not [word for word in ("sgns", "cbow", "ppmi", "held_out", "exact") if word in plan]


@slow
def test_a_deleted_pair_is_refitted_alone(copy):
    shutil.rmtree(copy.results / "pairs/ppmi/cbow")
    jobs = copy.planned()
    assert [jobs[rule] for rule in ("tune", "fit_sgd", "fit_exact", "fit_unit")] == [1, 2, 1, 1]
    assert jobs["save_map"] == 1
    assert not trains(jobs) + jobs["weigh"]


@slow
def test_a_setting_reruns_what_depends_on_it(copy):
    copy.configure(counts={"cds": 0.75})
    jobs = copy.planned()
    assert (jobs["weigh"], jobs["save_map"], jobs["count"], trains(jobs)) == (2, 3, 0, 0)

    copy.configure(fit={"curve_passes": 8})
    jobs = copy.planned()
    assert (jobs["tune"], jobs["fit_sgd"]) == (0, 6)

    copy.configure(min_count=9)
    jobs = copy.planned()
    assert (jobs["tokenize"], jobs["vocabulary"], jobs["save_map"]) == (0, 1, 9)

    copy.configure(threads=2, counts={"memory": "1GB"})
    assert set(copy.planned()) == {"provenance", "report", "all"}  # they record the config


@slow
def test_a_new_version_of_a_trainer_retrains_its_own_models_alone(copy):
    stages = copy.folder / "src/countbridge/_workflow/stages.py"
    replace_in(stages, '"gensim": Stage(', '"gensim": Stage(1 + ')
    jobs = copy.planned()
    assert (jobs["train_sgns"], jobs["train_cbow"], trains(jobs), jobs["count"]) == (1, 1, 2, 0)


@slow
def test_the_native_backend_replaces_both_packages(copy):
    copy.configure(training={"backend": "native"})
    jobs = copy.planned()
    assert trains(jobs) == 3
    assert not jobs["glove_python"] + jobs["tokenize"]


@slow
def test_a_benchmark_is_picked_up_once_it_is_there(copy, benchmark_data, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    env = os.environ | {"COUNTBRIDGE_DATA": str(data)}
    copy.configure(sources=["log"], targets=["cbow"], benchmarks=["ws", "men"])
    tables = [f"results/lee_e/tables/{name}.tsv" for name in ("benchmarks", "availability")]
    copy.run(*tables, env=env)
    assert set(copy.table("benchmarks")["benchmark"]) == {"ws"}
    assert "men.txt" in copy.table("availability").query("not available")["note"].item()

    shutil.copy(benchmark_data / "men.txt", data)
    copy.run(*tables, env=env)
    jobs = jobs_in(copy.log())
    assert (jobs["fit_sgd"], jobs["tune"], trains(jobs)) == (2, 0, 0)  # for LOG's curve
    assert set(copy.table("benchmarks")["benchmark"]) == {"ws", "men"}


@slow
def test_a_download_is_tried_by_a_rule_and_only_once(copy, tmp_path):
    body = "".join(
        f"{word}\tpolice\t{at}\n" for at, word in enumerate(map(str, range(30)))
    ).encode()
    (tmp_path / "mc.txt").write_bytes(body)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        digest = hashlib.sha256(body).hexdigest()
        (copy.folder / "src/countbridge/_evaluation/downloads.tsv").write_text(
            f"mc mc.txt {digest} {url}/mc.txt\nrg rg.txt {digest} {url}/gone.txt\n"
        )
        home = tmp_path / "home"
        home.mkdir()
        for name in ("launcher", "envs", "packages"):
            (home / name).symlink_to(Path(os.environ["COUNTBRIDGE_HOME"], name))
        env = os.environ | {"COUNTBRIDGE_HOME": str(home), "COUNTBRIDGE_DATA": str(home)}
        env |= {"COUNTBRIDGE_OFFLINE": "", "no_proxy": "127.0.0.1"}
        copy.configure(benchmarks=["mc", "rg"])
        target = "results/lee_e/tables/availability.tsv"
        assert "could not get rg;" in copy.run(target, env=env)
        server.shutdown()
    assert copy.table("availability")["available"].tolist() == [True, False]
    assert not copy.planned(target, env=env)
