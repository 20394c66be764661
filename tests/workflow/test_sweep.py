"""End-to-end tests of sweeps, checked against plain runs and per-pair errors."""

import numpy as np
import pandas as pd
import pytest
from pages import Page
from projects import SMALL_CONFIG, Project, count_jobs

from countbridge._config import SECTIONS, Config, config_values
from countbridge._io.tsv import read_table

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

PAIRS = {"sources": ["log", "ppmi"], "targets": ["cbow"], "benchmarks": ["ws"], "seeds": [0, 1]}
SWEEP = {"counts.cds": [0.75, 1], "min_count": [8, 6]}

# A different value for every key that can affect the Bollegala study's results.
OTHER_VALUES = {
    "corpus": "other.txt",
    "text.tokenized": False,
    "corpus_share": 0.8,
    "min_count": 6,
    "window": 3,
    "dimensions": 12,
    "seed": 4,
    "sources": ["ppmi", "log"],
    "targets": ["glove", "cbow", "svd"],  # svd is tuned even with fit.published
    "counts.dyn": "linear",
    "counts.sub": "clean",
    "counts.sub_threshold": 0.01,
    "counts.del": True,
    "counts.cds": 0.75,
    "counts.neg": 2,
    "counts.unit_rows": True,
    "training.backend": "native",
    "training.epochs": 3,
    "fit.l2": [0.1, 0.001],
    "fit.passes": [2, 3],
    "fit.published": True,
    "fit.curve_passes": 2,
    "fit.tuning_columns": 4,
    "fit.validation_words": 40,
    "fit.test_words": 50,
    "fit.further_words": 60,
    "fit.exact": False,
    "benchmarks": ["ws", "own.txt"],
    "groups": {"days": ["monday", "friday", "sunday"], "jobs": ["police", "minister", "leader"]},
}
NOT_VARIED = {
    *("name", "seeds", "sweep", "threads", "require_benchmarks", "wordnet", "group_figures"),
    *("counts.shards", "counts.memory", "fit.shards"),
    *("training.glove_backend", "training.reproducible"),  # they are part of a TrainSpec
}


@pytest.fixture(scope="module")
def swept(study, tmp_path_factory):
    project = study.copy(tmp_path_factory.mktemp("sweep") / "project", results=False)
    project.configure(**PAIRS, sweep=SWEEP)
    (project.folder / "output.txt").write_text(project.run())
    return project


def test_swept_run_equals_plain_run_for_every_key(study, tmp_path):
    values = config_values(Config())
    keys = {
        f"{section}.{key}" for section in ("counts", "training", "fit") for key in values[section]
    }
    assert (keys | set(values)) - {*SECTIONS} - NOT_VARIED <= set(OTHER_VALUES)

    project = study.copy(tmp_path / "project")
    (project.folder / "other.txt").write_text(project.corpus.read_text().replace(" of ", " Or, "))
    (project.folder / "own.txt").write_text("said says 9\nmonday friday 7\nwas minister 1\n")
    project.configure(sweep={key: [value] for key, value in OTHER_VALUES.items()})
    project.run()
    [folder] = project.table("sweep_runs")["run"]

    config = {}
    for key, value in OTHER_VALUES.items():
        section, _, subkey = key.partition(".")
        config[section] = config.get(section, {}) | {subkey: value} if subkey else value
    project.configure(**config)
    project.run()
    plain = Project(project.folder, "other").tables()
    assert Project(project.folder, f"lee_e/runs/{folder}").tables() == plain
    assert len(plain) > 20


def test_shared_jobs_run_once(swept):
    output = (swept.folder / "output.txt").read_text()
    jobs = {rule: count_jobs(swept.log())[rule] for rule in ("tokenize", "count", "fit_exact")}
    assert jobs == {"tokenize": 1, "count": 2, "fit_exact": 2 * (2 + 4)}
    assert len(list(swept.results.glob("**/pairs/*/*/map"))) == 2 + 4
    assert "the report is results/lee_e/sweep.html" in output


def test_sweep_tables_concatenate_run_tables(swept):
    for name, run_table_name in (("sweep", "rmse"), ("sweep_claims", "claims")):
        table = swept.table(name)
        runs = table.groupby(["run", *SWEEP], sort=False)
        assert [values[1:] for values, _ in runs] == [(0.75, 8), (0.75, 6), (1, 8), (1, 6)]
        for (run, *_), rows in runs:
            run_table = Project(swept.folder, f"lee_e/runs/{run}").table(run_table_name)
            assert list(table) == ["run", *SWEEP, *run_table]
            repeated = rows[run_table.columns].head(len(run_table)).reset_index(drop=True)
            pd.testing.assert_frame_equal(repeated, run_table, check_dtype=False)


def test_shared_split_uses_words_held_out_by_all_runs(swept):
    by_seed = []
    for seed in ("", "seeds/1/"):
        first, second = (
            read_table(swept.results / f"{run}{seed}pairs/log/cbow/errors.tsv")
            .query("split in ('test', 'further')")
            .set_index("word")
            for run in ("", "runs/min_count-6/")
        )
        words = second.loc[second.index.intersection(first.index)]
        assert len(words) > 0.7 * len(first)
        by_seed.append(1 - np.sum(words["sgd"] ** 2) / np.sum(words["mean"] ** 2))
    rows = swept.table("sweep").query("split == 'shared' and method == 'sgd' and source == 'log'")
    assert rows["words"].nunique() == 1
    r2 = rows.query("min_count == 6")["r2"].tolist()
    assert r2 == pytest.approx([np.mean(by_seed)] * 2, rel=1e-4)


def test_sweep_page_has_figures_and_run_links(swept):
    page = Page((swept.results / "sweep.html").read_text())
    assert len(page.values("src")) == 2
    assert (swept.results / "figures/sweep_counts_cds.pdf").exists()
    links = [link for link in page.values("href") if link.startswith("runs/")]
    assert len(links) == 4
    for link in links:
        assert "R² of" in (swept.results / link).read_text()


def test_adding_value_runs_only_new_jobs(swept, tmp_path):
    project = swept.copy(tmp_path / "project")
    assert not project.planned_jobs()
    project.configure(**PAIRS, sweep=SWEEP | {"counts.cds": [0.5, 0.75, 1]})
    outputs = [line for line in project.run("--dry-run").splitlines() if "  output: " in line]
    assert len([line for line in outputs if "cds-0.5" not in line]) == 2  # sweep tables and report
    assert not [line for line in outputs if "/trained/" in line or "log/cbow/fits" in line]
    project.configure(**PAIRS, sweep=SWEEP | {"counts.cds": [1]})
    assert set(project.planned_jobs()) == {"sweep_tables", "sweep_report", "all"}


def test_each_run_trains_with_its_own_backend(study_copy):
    study_copy.configure(sweep={"training.backend": ["packages", "native"], "window": [2, 5]})
    jobs = study_copy.planned_jobs()
    rules = ("train_sgns", "train_cbow", "train_glove", "glove_python")
    assert [jobs[rule] for rule in rules] == [3, 3, 3, 1]


def test_invalid_sweep_fails_before_any_job(study_copy):
    output = study_copy.run("--config", "sweep={windw: [2, 5]}", succeeds=False)
    assert output.count("countbridge: error: config: in `sweep`, unknown key `windw`") == 1
    assert "Traceback" not in output


def test_runs_with_disjoint_words_and_targets_succeed(study, tmp_path):
    project = study.copy(tmp_path / "project", results=False)
    (project.folder / "$in CAPS.txt").write_text(project.corpus.read_text().upper())
    sweep = {"corpus": [SMALL_CONFIG["corpus"], "$in CAPS.txt"], "targets": ["cbow", "svd"]}
    project.configure(sources="ppmi", benchmarks="ws", fit={"exact": False}, sweep=sweep)
    project.run()
    shared = project.table("sweep").query("split == 'shared'")
    assert shared["words"].max() < 3
    assert "$in CAPS.txt" in Page((project.results / "sweep.html").read_text()).text
