"""What reruns, and what does not."""

import os
import re
import shutil

import pytest

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

FITTING = {"tune", "fit_sgd", "fit_exact", "fit_unit"}


def trains(jobs):
    return sum(count for rule, count in jobs.items() if rule.startswith("train"))


def test_a_second_run_does_nothing(study):
    output = study.run()
    assert "Nothing to be done" in output
    assert "strict channel priorities" not in output


def test_one_map_builds_only_what_it_needs(study, tmp_path):
    fresh = study.copy(tmp_path / "project", results=False)
    plan = fresh.run("results/lee_e/pairs/log/glove/map", "--dry-run")
    assert "explicit/win5/log" in plan
    assert "trained/glove" in plan
    assert not [word for word in ("sgns", "cbow", "ppmi", "held_out", "exact") if word in plan]


def test_a_deleted_pair_is_refitted_alone(copy):
    shutil.rmtree(copy.results / "pairs/ppmi/cbow")
    jobs = copy.planned()
    assert [jobs[rule] for rule in ("tune", "fit_sgd", "fit_exact", "fit_unit")] == [1, 2, 1, 1]
    assert jobs["save_map"] == 1
    assert not trains(jobs) + jobs["weigh"]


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


@pytest.mark.parametrize(
    ("module", "rerun", "spared"),
    [
        ("_solvers/sgd.py", {"tune", "fit_sgd"}, {"fit_exact", "weigh", "score_original"}),
        ("_report/style.py", {"report"}, {*FITTING, "errors", "score_table"}),
        ("_cli/main.py", set(), {"all"}),
    ],
)
def test_library_code_reruns_the_steps_that_use_it(copy, module, rerun, spared):
    with (copy.folder / "src/countbridge" / module).open("a") as file:
        file.write("EDITED = True\n")
    jobs = copy.planned()
    assert rerun <= set(jobs)
    assert not spared & set(jobs)
    assert not trains(jobs)


def test_a_changed_trainer_retrains_its_own_models_alone(copy):
    with (copy.folder / "src/countbridge/_training/word2vec.py").open("a") as file:
        file.write("EDITED = True\n")
    jobs = copy.planned()
    assert (jobs["train_word2vec"], jobs["glove_python"], jobs["count"]) == (2, 0, 0)


def test_the_native_backend_replaces_both_packages(copy):
    copy.configure(training={"backend": "native"})
    jobs = copy.planned()
    assert (jobs["train_native_word2vec"], jobs["train_glove"]) == (2, 1)
    assert not jobs["train_word2vec"] + jobs["glove_python"] + jobs["tokenize"]


def test_reworded_messages_count_train_and_fit_nothing_again(copy):
    message = r'((?:CountbridgeError|warn|damaged)\(\s*(?:path, )?f?")'
    reworded = 0
    for file in copy.folder.glob("src/**/*.py"):
        text, changes = re.subn(message, r"\1in other words, ", file.read_text())
        file.write_text(text)
        reworded += changes
    assert reworded > 200
    assert not copy.planned()


def test_comments_and_docstrings_rerun_nothing(copy):
    for file in [*copy.folder.glob("src/**/*.py"), *copy.folder.glob("workflow/*/*.*")]:
        text = re.sub(r'(?m)^( *""")(?=\w)', r"\1Reworded. ", file.read_text())
        file.write_text(f"# A new comment.\n{text}")
    assert not copy.planned()
    script = copy.folder / "workflow/scripts/claims.py"
    script.write_text(f"{script.read_text()}EDITED = True\n")
    assert set(copy.planned()) == {"claims", "report", "all"}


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
    assert "rule fit_sgd" not in copy.run(*tables, env=env)
    assert set(copy.table("benchmarks")["benchmark"]) == {"ws", "men"}
