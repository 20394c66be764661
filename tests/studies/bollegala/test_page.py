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
from countbridge._studies.bollegala.layouts import MAX_WORD_TABLE_ROWS, word_table
from countbridge._studies.bollegala.tables import select_row
from countbridge._studies.outputs import GROUP_TABLES, LATEX_TABLES, ReportSettings, figure_names
from countbridge._studies.page import Report, publish

pytestmark = pytest.mark.slow

SETUP = ReportSettings(corpus=None, dimensions=16, window=5, group_figures=[["NA", "$<i>$"]])


def read_page(results):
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
def report_folder(results):
    write_report(results, SETUP)
    return results


def test_output_files_match_rule_declaration(report_folder):
    names = figure_names(["sgns", "cbow"], 1)
    figures = {f"{name}.{suffix}" for name in names for suffix in ("png", "svg", "pdf")}
    assert {file.name for file in (report_folder / "figures").iterdir()} == figures
    assert {file.stem for file in (report_folder / "tables/latex").iterdir()} == set(LATEX_TABLES)


def test_page_is_self_contained(report_folder):
    page = read_page(report_folder)
    # The test_errors figure is saved as a file but not embedded in the page.
    assert len(page.values("src")) == len(figure_names(["sgns", "cbow"], 1)) - 1
    assert all(link.startswith(("data:", "#")) for link in page.values("src") + page.values("href"))
    assert {link[1:] for link in page.values("href") if link[0] == "#"} == set(page.values("id"))


def test_verdicts_and_evidence_precede_detailed_results(report_folder):
    page = read_page(report_folder)
    claims = read_table(report_folder / "tables/claims.tsv")
    assert all(measured in page.text for measured in claims["measured"])
    assert page.text.index(claims["claim"].iloc[-1]) < page.text.index("RMSE is the root")


def test_tables_and_figures_keep_published_numbers(report_folder):
    captions = re.findall(
        r"<figcaption>((?:Table|Figure) \d)", (report_folder / "report.html").read_text()
    )
    figures = [f"Figure {number}" for number in (2, 3, 5, 6, 8)]
    assert captions == ["Table 1", "Table 2", "Figure 1", "Table 3", *figures]


def test_sources_tie_unless_difference_is_significant(report_folder):
    """The synthetic errors of `unit` have the same distribution for every source."""
    text = read_page(report_folder).text
    assert "With sgd, LOG is best for SGNS and CBOW." in text
    assert "With unit, RAW, LOG and PPMI tie for SGNS and CBOW." in text


def test_table_2_includes_published_values(report_folder, study):
    ours = study.rmse.query("source == 'log' and target == 'cbow' and method == 'sgd'")
    test, train = ours.set_index("split").loc[["test", "train"], "rmse_per_dim"]
    row = rf"CBOW & LOG & {test:.3f} & \textit{{0.127}} & {train:.3f} & \textit{{0.060}}"
    assert row in (report_folder / "tables/latex/table2_rmse.tex").read_text()


def test_all_errors_are_reported_per_dimension(report_folder, study):
    """The synthetic vectors have 16 dimensions, so reported errors are `rmse` / 4."""

    def read_latex(name):
        return re.sub("[{}]", "", (report_folder / f"tables/latex/{name}.tex").read_text())

    pair = {"source": "log", "target": "cbow"}
    sgd = select_row(study.further_rmse, method="sgd", **pair)
    comparison = select_row(study.further_paired, method="sgd", rival_method="zero", **pair)
    cell = "{:.3f} [{:.3f}, {:.3f}]".format(*sgd[["rmse", "rmse_low", "rmse_high"]] / 4)
    assert cell in read_latex("unit_rows")
    assert cell[:5] in read_latex("baselines")
    assert f"{-comparison['difference'] / 4:.3f} [" in read_latex("paired_methods")
    assert f"{select_row(study.outliers, **pair)['error'] / 4:.3f}" in read_latex("outliers")
    page = read_page(report_folder)
    assert json.loads(page.scripts[0])[0][4] == round(study.words["error"][0] / 4, 4)


def test_our_claims_are_labelled_and_counted_separately(report_folder):
    text = read_page(report_folder).text
    assert "Of the paper's 11 claims" in text
    assert "The map beats the zero vector (our own claim)" in text


def test_special_words_are_escaped(report_folder, special_words):
    page = read_page(report_folder)
    data, _ = page.scripts
    assert [row[0] for row in json.loads(data)[: len(special_words)]] == special_words
    assert "<b>mturk" in page.text
    assert "$<i>$" in page.text
    heatmap = base64.b64decode(page.values("src")[-2].partition(",")[2])
    assert {*special_words, "$<i>$"} <= set(ElementTree.fromstring(heatmap).itertext())


def test_non_english_corpus_reports_inapplicable_analyses(make_results, tmp_path):
    write_report(make_results(tmp_path, ["ppmi"], ["svd"], vocab_size=30, english=False), SETUP)
    text = read_page(tmp_path).text
    assert (text.count("Table 3 is omitted"), text.count("figures could not be drawn")) == (1, 2)
    assert len(read_page(tmp_path).values("src")) == 3  # relative errors, Figure 1 and R²
    assert "nan" not in text.lower().replace("provenance", "")
    claims = read_table(tmp_path / "tables/claims.tsv").set_index("id")
    others = claims.drop(["beats_rand", "beats_zero"])
    assert others["measured"].str.startswith("Does not apply").all()
    assert set(others["verdict"]) == {"not applicable"}


def test_publish_keeps_other_sections_and_flags_stale_ones(tmp_path):
    def publish_section(name):
        section = Section(name, [Paragraph(f"{name} found")], [Chapter("c", [Paragraph("<b>")])])
        publish(tmp_path / "sections" / name, Report(section, {}, {}), tmp_path / "vocab.tsv")
        return read_page(tmp_path).text

    (tmp_path / "vocab.tsv").write_text("one")
    assert "levy found" in publish_section("levy")
    text = publish_section("mapping")
    assert text.index("mapping found") < text.index("<b>") < text.index("levy found")
    assert "to update it" not in text
    (tmp_path / "vocab.tsv").write_text("another")
    assert "Run ./run levy to update it" in publish_section("mapping")
    assert "to update it" not in publish_section("levy")


def test_subsampled_word_table_keeps_priority_words(study):
    words = study.words.iloc[np.arange(434_804) % 1500].reset_index(drop=True)
    words = words.assign(rank=words.index + 1, split="train")
    words.loc[400_001, "split"], words.loc[300_001, "error"] = "test", 99
    ranks = pd.Series(row[1] for row in word_table(replace(study, words=words)).rows)
    assert ranks.nunique() == len(ranks) == MAX_WORD_TABLE_ROWS
    assert {1, 10_000, 300_002, 400_002, 434_804} <= set(ranks)


def test_word_table_sorts_and_filters_in_browser(report_folder, study, tmp_path):
    script = """<script>
        const top_word = () => document.querySelector(".sortable td").textContent;
        const error = document.querySelectorAll(".sortable th button")[4];
        const search = document.querySelector(".sortable input");
        const seen = [top_word()];
        for (const _ of [1, 2]) { error.click(); seen.push(top_word()); }
        search.value = "ALERT"; search.dispatchEvent(new Event("input")); seen.push(top_word());
        document.body.textContent = JSON.stringify(seen);
    </script>"""
    first, best, worst, match = in_browser(report_folder / "report.html", script, tmp_path)
    errors = (study.words.set_index("word")["error"] / 4).round(4)
    assert (first, match) == ("null", "</script><script>alert(1)")
    assert (errors[best], errors[worst]) == (errors.min(), errors.max())


def test_report_builds_without_benchmarks_or_word_groups(make_results, tmp_path):
    tables = make_results(tmp_path, ["log"], ["glove"], vocab_size=30) / "tables"
    for name in ("benchmarks", "availability", *GROUP_TABLES):
        write_table(tables / f"{name}.tsv", read_table(tables / f"{name}.tsv").head(0))
    run_script("claims", [], tables / "claims.tsv")
    write_report(tmp_path, replace(SETUP, group_figures=[]))
    text = read_page(tmp_path).text
    assert (text.count("figures could not be drawn"), text.count("only 12 unseen words")) == (2, 1)
    assert "nan" not in text.lower().replace("provenance", "")


def test_figures_fit_journal_column_with_legible_fonts(report_folder):
    for file in (report_folder / "figures").glob("*.svg"):
        svg = file.read_text()
        assert float(ElementTree.fromstring(svg).get("width").removesuffix("pt")) <= 3.3 * 72 + 0.1
        assert min(map(float, re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", svg))) >= 6
        pdf = file.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf


def test_verdicts_and_figures_are_visible_in_browser(report_folder, tmp_path):
    script = """<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        document.body.textContent = JSON.stringify({
            verdicts: all(".summary .verdict").filter((node) => node.checkVisibility()).length,
            pictures: all(".summary img").length,
            hidden: all("img, li").filter((node) => !node.checkVisibility()).length,
        });
    </script>"""
    counts = in_browser(report_folder / "report.html", script, tmp_path)
    assert counts == {"verdicts": 13, "pictures": 1, "hidden": 0}
