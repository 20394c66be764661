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
from countbridge._studies.bollegala.layouts import MAX_ROWS, word_table
from countbridge._studies.bollegala.tables import only
from countbridge._studies.outputs import GROUP_TABLES, LATEX_TABLES, Setup, figure_names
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
        setup=vars(setup),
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
    assert len(page.values("src")) == len(figure_names(["sgns", "cbow"], 1)) - 1  # test_errors
    assert all(link.startswith(("data:", "#")) for link in page.values("src") + page.values("href"))
    assert {link[1:] for link in page.values("href") if link[0] == "#"} == set(page.values("id"))
    claims = read_table(reported / "tables/claims.tsv")
    assert all(measured in page.text for measured in claims["measured"])
    assert page.text.index(claims["claim"].iloc[-1]) < page.text.index("RMSE is the root")
    captions = re.findall(
        r"<figcaption>((?:Table|Figure) \d)", (reported / "report.html").read_text()
    )
    figures = [f"Figure {number}" for number in (2, 3, 5, 6, 8)]
    assert captions == ["Table 1", "Table 2", "Figure 1", "Table 3", *figures]


def test_no_source_is_called_best_without_a_significant_lead(reported):
    """The made-up errors of `unit` are alike for every source."""
    text = page_of(reported).text
    assert "With sgd, LOG is best for SGNS and CBOW." in text
    assert "With unit, RAW, LOG and PPMI tie for SGNS and CBOW." in text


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
    assert cell in shown("unit_rows")
    assert cell[:5] in shown("baselines")
    assert f"{-gap['difference'] / 4:.3f} [" in shown("paired_methods")
    assert f"{only(study.outliers, **pair)['error'] / 4:.3f}" in shown("outliers")
    page = page_of(reported)
    assert json.loads(page.scripts[0])[0][4] == round(study.words["error"][0] / 4, 4)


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
    heatmap = base64.b64decode(page.values("src")[-2].partition(",")[2])
    assert {*awkward, "$<i>$"} <= set(ElementTree.fromstring(heatmap).itertext())


def test_a_corpus_that_nothing_covers_is_told_what_does_not_apply(make, tmp_path):
    write_report(make(tmp_path, ["ppmi"], ["svd"], size=30, english=False), SETUP)
    text = page_of(tmp_path).text
    assert (text.count("Table 3 does not apply"), text.count("figures do not apply")) == (1, 2)
    assert len(page_of(tmp_path).values("src")) == 3  # relative errors, Figure 1 and R²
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
    assert ranks.nunique() == len(ranks) == MAX_ROWS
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
    for name in ("benchmarks", "availability", *GROUP_TABLES):
        write_table(tables / f"{name}.tsv", read_table(tables / f"{name}.tsv").head(0))
    run_script("claims", [], tables / "claims.tsv")
    write_report(tmp_path, replace(SETUP, group_figures=[]))
    text = page_of(tmp_path).text
    assert (text.count("figures do not apply"), text.count("only 12 unseen words")) == (2, 1)
    assert "nan" not in text.replace("provenance", "")


def test_every_figure_fits_a_column_with_print_that_can_be_read(reported):
    for file in (reported / "figures").glob("*.svg"):
        svg = file.read_text()
        assert float(ElementTree.fromstring(svg).get("width").removesuffix("pt")) <= 3.3 * 72 + 0.1
        assert min(map(float, re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", svg))) >= 6
        pdf = file.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf


def test_a_browser_shows_the_verdicts_first_and_folds_no_figure_away(reported, tmp_path):
    script = """<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        document.body.textContent = JSON.stringify({
            verdicts: all(".summary .verdict").filter((each) => each.checkVisibility()).length,
            pictures: all(".summary img").length,
            hidden: all("img, li").filter((each) => !each.checkVisibility()).length,
        });
    </script>"""
    seen = in_browser(reported / "report.html", script, tmp_path)
    assert seen == {"verdicts": 13, "pictures": 1, "hidden": 0}
