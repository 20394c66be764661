"""The report of a real run."""

import json
import re

import pytest
from projects import AWKWARD_WORDS

from countbridge._io.tsv import read_table

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωςχυζ")


def test_the_page_has_every_figure_and_verdict(study):
    page = (study.results / "report.html").read_text()
    numbers = {int(n) for n in re.findall(r"<figcaption>Figure (\d)\.", page)}
    assert numbers >= set(range(1, 8))
    assert (
        re.findall(r'class="verdict [\w-]+">([\w ]+)', page)
        == study.table("claims")["verdict"].tolist()
    )
    assert len(list((study.results / "figures").glob("fig?_*.png"))) == 9
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_the_verdict_on_rand_follows_from_the_errors(study):
    test = study.table("rmse").query("split == 'test'").set_index(["method", "source", "target"])
    test = test.sort_index()
    paired = study.table("paired").query("rival_method == 'rand'").set_index(["source", "target"])
    differences = (test.loc["sgd", "rmse"] - test.loc["rand", "rmse"])[paired.index]
    assert paired["difference"].tolist() == pytest.approx(differences.tolist(), rel=1e-4)
    assert study.table("claims").set_index("id").loc["beats_rand", "verdict"] == "holds"


def test_awkward_words_reach_the_page_as_text(study):
    page = (study.results / "report.html").read_text()
    [data] = re.findall(r'<script type="application/json">(.*?)</script>', page)
    assert set(AWKWARD_WORDS) <= {row[0] for row in json.loads(data)}
    assert set(AWKWARD_WORDS) <= set(read_table(study.results / "tables" / "words.tsv")["word"])
    assert page.count("<script") == 2


def test_redrawing_a_figure_or_changing_a_group_refits_nothing(copy):
    (copy.results / "figures" / "fig1_words.png").unlink()
    assert set(copy.planned()) == {"report", "all"}
    groups = {"elements": ["fire", "water", "air"], "days": ["monday", "friday", "sunday"]}
    copy.configure(groups=groups, group_figures=[list(groups)])
    assert set(copy.planned()) == {"group_tables", "claims", "provenance", "report", "all"}


def test_one_pair_in_another_language_finishes_and_says_what_does_not_apply(study, tmp_path):
    project = study.copy(tmp_path / "project", results=False)
    project.corpus.write_text(project.corpus.read_text().translate(GREEK))
    project.configure(sources=["log"], targets=["cbow"])
    project.run()
    page = (project.results / "report.html").read_text()
    assert "Table 3 does not apply" in page
    assert page.count("These figures do not apply") == 2
    assert re.findall(r"<figcaption>Figure (\d)\.", page) == ["1"]
    claims = project.table("claims").set_index("id")
    assert claims.loc["scores_reach_original", "verdict"] == "not applicable"
    assert claims.loc["beats_rand", "verdict"] == "holds"


def test_snakemakes_own_report_has_every_figure_with_a_caption_and_a_category(copy):
    figures = copy.results / "figures"
    for file in list(figures.glob("r2.*")):
        file.with_stem("levy_effects").write_bytes(file.read_bytes())
    copy.configure(levy={"methods": ["ppmi"], "vary": ["win"]})
    copy.run("--report", "all.html")
    page = (copy.folder / "all.html").read_text()
    assert [file.name for file in figures.iterdir() if f'"{file.name}"' not in page] == []
    for text in ("How well each map predicts", "Hyperparameters", "number of senses"):
        assert text in page
