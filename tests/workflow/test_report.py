"""Tests of the report that a real run writes."""

import json
import re

import pytest
from projects import TRICKY_WORDS

from countbridge._io.tsv import read_table

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωςχυζ")


def test_report_has_every_figure_and_verdict(study):
    page = (study.results / "report.html").read_text()
    numbers = {int(n) for n in re.findall(r"<figcaption>Figure (\d)\.", page)}
    assert numbers >= set(range(1, 8))
    assert (
        re.findall(r'class="verdict [\w-]+">([\w ]+)', page)
        == study.table("claims")["verdict"].tolist()
    )
    assert len(list((study.results / "figures").glob("fig?_*.png"))) == 9
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_beats_rand_verdict_agrees_with_errors(study):
    test = study.table("rmse").query("split == 'test'").set_index(["method", "source", "target"])
    test = test.sort_index()
    paired = study.table("paired").query("rival_method == 'rand'").set_index(["source", "target"])
    differences = (test.loc["sgd", "rmse"] - test.loc["rand", "rmse"])[paired.index]
    assert paired["difference"].tolist() == pytest.approx(differences.tolist(), rel=1e-4)
    assert study.table("claims").set_index("id").loc["beats_rand", "verdict"] == "holds"


def test_tricky_words_are_escaped_in_report(study):
    page = (study.results / "report.html").read_text()
    [data] = re.findall(r'<script type="application/json">(.*?)</script>', page)
    assert set(TRICKY_WORDS) <= {row[0] for row in json.loads(data)}
    assert set(TRICKY_WORDS) <= set(read_table(study.results / "tables" / "words.tsv")["word"])
    assert page.count("<script") == 2


def test_figure_or_group_change_refits_nothing(study_copy):
    (study_copy.results / "figures" / "fig1_words.png").unlink()
    assert set(study_copy.planned_jobs()) == {"report", "all"}
    groups = {"elements": ["fire", "water", "air"], "days": ["monday", "friday", "sunday"]}
    study_copy.configure(groups=groups, group_figures=[list(groups)])
    assert set(study_copy.planned_jobs()) == {
        "group_tables",
        "claims",
        "provenance",
        "report",
        "all",
    }


def test_non_english_report_marks_inapplicable_parts(study, tmp_path):
    project = study.copy(tmp_path / "project", results=False)
    project.corpus.write_text(project.corpus.read_text().translate(GREEK))
    project.configure(sources=["log"], targets=["cbow"])
    project.run()
    page = (project.results / "report.html").read_text()
    assert "Table 3 is omitted" in page
    assert page.count("These figures could not be drawn") == 2
    assert re.findall(r"<figcaption>Figure (\d)\.", page) == ["1"]
    claims = project.table("claims").set_index("id")
    assert claims.loc["scores_reach_original", "verdict"] == "not applicable"
    assert claims.loc["beats_rand", "verdict"] == "holds"


def test_snakemake_report_has_figures_captions_and_categories(study_copy):
    figures = study_copy.results / "figures"
    for file in list(figures.glob("r2.*")):
        file.with_stem("levy_effects").write_bytes(file.read_bytes())
    study_copy.configure(levy={"methods": ["ppmi"], "vary": ["win"]})
    study_copy.run("--report", "all.html")
    page = (study_copy.folder / "all.html").read_text()
    assert [file.name for file in figures.iterdir() if f'"{file.name}"' not in page] == []
    for text in ("Prediction error", "Hyperparameters", "number of senses"):
        assert text in page
