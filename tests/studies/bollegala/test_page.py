import base64
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pages import Page, in_browser
from scripts import run_script

from countbridge._io.tsv import read_table, write_table
from countbridge._report.blocks import Chapter, Paragraph, Section
from countbridge._studies.bollegala.layouts import MOST_ROWS, word_table
from countbridge._studies.bollegala.tables import only
from countbridge._studies.outputs import LATEX_TABLES, Setup, figure_names
from countbridge._studies.page import Report, publish

pytestmark = pytest.mark.slow

SETUP = Setup(corpus=None, dimensions=16, window=5, group_figures=[["NA", "$<i>$"]])


def page_of(results):
    return Page((results / "report.html").read_text())


def write_report(results, setup):
    claims, section = results / "tables/claims.tsv", results / "sections/mapping"
    run_script(
        "report",
        {"claims": claims, "vocab": results / "vocab.tsv"},
        {"section": section},
        setup=setup,
    )


@pytest.fixture(scope="module")
def reported(results):
    write_report(results, SETUP)
    return results


def test_the_files_are_those_that_the_rule_declares(reported):
    names = figure_names(["sgns", "cbow"], 1)
    figures = {f"{name}.{suffix}" for name in names for suffix in ("png", "svg", "pdf")}
    assert {file.name for file in (reported / "figures").iterdir()} == figures
    assert {file.stem for file in (reported / "tables/latex").iterdir()} == set(LATEX_TABLES)


def test_the_page_stands_alone_and_opens_with_the_findings(reported):
    page = page_of(reported)
    assert len(page.values("src")) == len(figure_names(["sgns", "cbow"], 1))
    assert all(link.startswith(("data:", "#")) for link in page.values("src") + page.values("href"))
    assert {link[1:] for link in page.values("href") if link[0] == "#"} == set(page.values("id"))
    claims = read_table(reported / "tables/claims.tsv")
    assert all(measured in page.text for measured in claims["measured"])
    best = read_table(reported / "tables/further_rmse.tsv").query("method == 'sgd'")["r2"].max()
    assert page.text.index(f"an R² of {best:.2f}") < page.text.index("RMSE")
    assert "put mturk.txt in COUNTBRIDGE_DATA" in page.text
    assert "removes 750 of the 3,000 training words" in page.text


def test_table_2_sets_our_values_beside_the_published(reported, study):
    ours = study.rmse.query("source == 'log' and target == 'cbow' and method == 'sgd'")
    test, train = ours.set_index("split").loc[["test", "train"], "rmse_per_dim"]
    row = rf"CBOW & LOG & {test:.3f} & \textit{{0.127}} & {train:.3f} & \textit{{0.060}}"
    assert row in (reported / "tables/latex/table2_rmse.tex").read_text()


def test_every_error_is_shown_per_dimension(reported, study):
    """The made-up vectors have 16 dimensions, so that is a quarter of the tables' `rmse`."""

    def shown(name):
        return re.sub("[{}]", "", (reported / f"tables/latex/{name}.tex").read_text())

    pair = {"source": "log", "target": "cbow"}
    sgd = only(study.further_rmse, method="sgd", **pair)
    gap = only(study.further_paired, method="sgd", rival_method="zero", **pair)
    cell = "{:.3f} [{:.3f}, {:.3f}]".format(*sgd[["rmse", "rmse_low", "rmse_high"]] / 4)
    assert all(cell in shown(name) for name in ("baselines", "unit_rows"))
    assert f"{-gap['difference'] / 4:.3f} [" in shown("paired_methods")
    assert f"{only(study.outliers, **pair)['error'] / 4:.3f}" in shown("outliers")
    page = page_of(reported)
    assert json.loads(page.scripts[0])[0][4] == round(study.words["error"][0] / 4, 4)
    assert "Every RMSE on this page is per dimension" in page.text


def test_our_own_claims_are_marked_and_counted_apart(reported):
    text = page_of(reported).text
    assert "Of the paper's 11 claims" in text
    assert "The map beats the zero vector (our own claim)" in text


def test_awkward_words_stay_text(reported, awkward):
    page = page_of(reported)
    data, _ = page.scripts
    assert [row[0] for row in json.loads(data)[: len(awkward)]] == awkward
    assert "<b>mturk" in page.text
    assert "$<i>$" in page.text
    heatmap = base64.b64decode(page.values("src")[-1].partition(",")[2])
    assert {*awkward, "$<i>$"} <= set(ElementTree.fromstring(heatmap).itertext())


def test_a_corpus_that_nothing_covers_is_told_what_does_not_apply(make, tmp_path):
    write_report(make(tmp_path, ["ppmi"], ["svd"], size=30, english=False), SETUP)
    text = page_of(tmp_path).text
    for part in ("Table 3 does", "Benchmark scores do", "analogy figures do", "Figure 8 does"):
        assert f"{part} not apply" in text
    assert "nan" not in text.replace("provenance", "")
    claims = read_table(tmp_path / "tables/claims.tsv").set_index("id")
    others = claims.drop(["beats_rand", "beats_zero"])
    assert others["measured"].str.startswith("Does not apply").all()
    assert set(others["verdict"]) == {"not applicable"}


def test_either_study_keeps_the_other_on_the_page_and_flags_it_when_stale(tmp_path):
    def published(name):
        section = Section(name, [Paragraph(f"{name} found")], [Chapter("c", [Paragraph("<b>")])])
        publish(tmp_path / "sections" / name, Report(section, {}, {}), tmp_path / "vocab.tsv")
        return page_of(tmp_path).text

    (tmp_path / "vocab.tsv").write_text("one")
    assert "levy found" in published("levy")
    text = published("mapping")
    assert text.index("mapping found") < text.index("<b>") < text.index("levy found")
    assert "up to date" not in text
    (tmp_path / "vocab.tsv").write_text("another")
    assert "./run levy brings it up to date" in published("mapping")
    assert "up to date" not in published("levy")


def test_the_word_table_is_bounded_and_keeps_the_words_that_matter(study):
    words = study.words.iloc[np.arange(434_804) % 1500].reset_index(drop=True)
    words = words.assign(rank=words.index + 1, split="train")
    words.loc[400_001, "split"], words.loc[300_001, "error"] = "test", 99
    ranks = pd.Series(row[1] for row in word_table(replace(study, words=words)).rows)
    assert ranks.nunique() == len(ranks) == MOST_ROWS
    assert {1, 10_000, 300_002, 400_002, 434_804} <= set(ranks)


def test_a_browser_sorts_and_searches_the_words(reported, study, tmp_path):
    clicks = """<script>
        const top_word = () => document.querySelector(".sortable td").textContent;
        const error = document.querySelectorAll(".sortable th button")[4];
        const search = document.querySelector(".sortable input");
        const seen = [top_word()];
        for (const _ of [1, 2]) { error.click(); seen.push(top_word()); }
        search.value = "ALERT"; search.dispatchEvent(new Event("input")); seen.push(top_word());
        document.body.textContent = JSON.stringify(seen);
    </script>"""
    first, least, greatest, found = in_browser(reported / "report.html", clicks, tmp_path)
    errors = (study.words.set_index("word")["error"] / 4).round(4)
    assert (first, found) == ("null", "</script><script>alert(1)")
    assert (errors[least], errors[greatest]) == (errors.min(), errors.max())


def test_a_run_may_have_no_benchmark_and_no_word_group(make, tmp_path):
    tables = make(tmp_path, ["log"], ["glove"], size=30) / "tables"
    for name in ("benchmarks", "availability", "group_tests", "group_rows"):
        write_table(tables / f"{name}.tsv", read_table(tables / f"{name}.tsv").head(0))
    run_script("claims", [], tables / "claims.tsv")
    write_report(tmp_path, replace(SETUP, group_figures=[]))
    text = page_of(tmp_path).text
    for part in ("Benchmark scores do not", "Figures 8 and 9 do not", "only 12 unseen words"):
        assert part in text
    assert "nan" not in text.replace("provenance", "")


def test_every_figure_fits_a_column_with_print_that_can_be_read(reported):
    for file in (reported / "figures").glob("*.svg"):
        svg = file.read_text()
        assert float(ElementTree.fromstring(svg).get("width").removesuffix("pt")) <= 3.3 * 72 + 0.1
        assert min(map(float, re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", svg))) >= 6
        pdf = file.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf


def test_a_browser_shows_questions_and_answers_and_folds_the_tables_away(reported, tmp_path):
    script = """<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        document.body.textContent = JSON.stringify({
            findings: all(".summary li").length,
            chapters: all("h3").map((h) => [h.textContent.at(-1), h.nextElementSibling.className]),
            shown: all("img, table").filter((each) => each.checkVisibility()).length,
        });
    </script>"""
    seen = in_browser(reported / "report.html", script, tmp_path)
    assert 3 <= seen["findings"] <= 5
    assert seen["chapters"] == [["?", "answer"]] * 7
    assert seen["shown"] == 2  # the first figure, and how to supply a missing benchmark
