"""The `contrast` command, and the folder that it writes."""

import json
import re
import shutil

import pandas as pd
import pytest
from pages import Page, in_browser
from pandas.testing import assert_frame_equal

import countbridge as cb
from countbridge._io.tsv import read_table

HOSTILE = "</script><img src=x onerror=alert(1)>$\\frac$"
SAVED_VECTORS = "word_vectors.bin"
BASE_FILES = {"contrasts.tsv", "neighbours.tsv", "passages.tsv", "report.html", "settings.json"}
BASE_FILES |= {
    "intervals.png",
    "intervals.svg",
    "intervals.pdf",
    "vectors.tsv",
    ".countbridge.json",
}


@pytest.fixture
def run_cli(command, frequent_words, speeches, world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    speeches.to_csv("a.csv", index=False)
    cb.write_vectors(world.truth, "vectors.txt")
    return lambda flags: command(
        "contrast", "--corpus", "a.csv", *flags.format(*frequent_words).split()
    )


def test_cli_output_matches_python(run_cli, party_contrast, tmp_path):
    status, printed, _ = run_cli("--by party --word bank --vectors vectors.txt --out out")
    assert status == 0
    assert "R vs D" in printed
    for text in printed, Page((tmp_path / "out/report.html").read_text()).text:
        assert (
            0
            < text.index("1 of 1 comparisons exceed the baseline") + 1
            < text.index("differ significantly")
        )
    assert {path.name for path in (tmp_path / "out").iterdir()} == BASE_FILES
    written = read_table("out/contrasts.tsv").drop(columns="note")
    assert_frame_equal(
        written, party_contrast.table.drop(columns="note"), rtol=1e-4, check_dtype=False
    )
    assert_frame_equal(
        read_table("out/neighbours.tsv"), party_contrast.neighbours("bank"), rtol=1e-4
    )
    passages = read_table("out/passages.tsv")["passage"].tolist()
    assert passages == party_contrast.passages("bank")["passage"].tolist()
    settings = json.loads((tmp_path / "out/settings.json").read_text())
    assert (settings["version"], settings["documents"], settings["tokens"]) == (3, 1000, 40_000)


def test_timeline_is_written_then_removed_by_later_run(run_cli, speeches, tmp_path):
    years = speeches["year"] % 5 + 5 * (speeches["party"] == "R")
    speeches.assign(year=years).to_csv("a.csv")
    assert run_cli("--by year --as-number year --word bank --out out")[0] == 0
    timeline = read_table("out/timeline.tsv").set_index("group")
    assert timeline["low"]["2 to 3"] < 0 < timeline["low"]["6 to 7"]
    assert len(Page((tmp_path / "out/report.html").read_text()).values("src")) == 2
    (tmp_path / "out/notes.txt").write_text("mine")
    assert run_cli("--by party --unit speaker --word bank --out out")[0] == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == BASE_FILES | {
        "notes.txt",
        SAVED_VECTORS,
    }


def test_first_release_map_provides_vectors(command, pytestconfig, tmp_path):
    old = pytestconfig.rootpath / "tests/released/data/map_v1"
    first, *words = cb.load(old).fitted.feature_spec.vocab.words[:61]
    for name, contexts in ("a", words[:30]), ("b", words[30:]):
        lines = (f"{contexts[i]} {first} {contexts[0]}\n" for i in range(30))
        (tmp_path / name).write_text("".join(lines))
    flags = "--by", "file", "--unit", "line", "--word", first, "--map", old
    flags += "--out", tmp_path / "out"
    assert command("contrast", "--corpus", tmp_path / "a", tmp_path / "b", *flags)[0] == 0
    row = read_table(tmp_path / "out/contrasts.tsv").iloc[0]
    assert (row["term"], row["units"]) == ("b vs a", 60)
    assert row["p"] < 0.05


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--by side --word bank --out out", "its columns are"),
        ("--by party --word bank --min-count 3 --out out", "requires --all-words"),
        ("--by party --word bank --out vectors.txt", "is a file"),
        ("--by party --words out/contrasts.tsv --out out", "contrasts.tsv"),
    ],
)
def test_failed_run_keeps_earlier_output(run_cli, party_contrast, tmp_path, flags, message):
    party_contrast.save("out")
    shutil.copytree("out", "before")
    status, _, error = run_cli(flags)
    assert status
    assert message in error
    assert error.count("\n") == 1
    for file in (tmp_path / "before").iterdir():
        assert file.read_bytes() == (tmp_path / "out" / file.name).read_bytes()


def test_no_folder_is_written_without_results(run_cli, tmp_path):
    status, _, error = run_cli("--by year --word absent --out out")
    assert (status, error.count("\n")) == (1, 1)
    assert "not in the corpus" in error
    assert not (tmp_path / "out").exists()


def test_timeline_starts_at_words_first_period(run_contrast, speeches, tmp_path):
    is_used = speeches["text"].str.contains("bank")
    run_contrast(speeches.assign(year=speeches["year"] + 20 * is_used), by="year").save(tmp_path)
    timeline = read_table(tmp_path / "timeline.tsv")
    assert len(timeline)
    assert timeline["distance"].notna().all()
    assert not timeline["reference"].astype(str).str.startswith("1990").any()


def test_outputs_contain_no_absolute_paths(command, run_cli, tmp_path):
    inputs = "--corpus", tmp_path / "a.csv", "--vectors", tmp_path / "vectors.txt"
    assert command("contrast", *inputs, "--by", "party", "--word", "bank", "--out", "out")[0] == 0
    assert json.loads((tmp_path / "out/settings.json").read_text())["corpus"] == "a.csv"
    assert not any(bytes(tmp_path) in file.read_bytes() for file in (tmp_path / "out").iterdir())


@pytest.fixture(scope="module")
def hostile_folder(run_contrast, speeches, world, tmp_path_factory):
    """Save a contrast whose word, group and column names contain HTML, TeX and a formula."""
    word, folder = HOSTILE.replace(" ", "/"), tmp_path_factory.mktemp("hostile")
    texts, groups = speeches["text"].str.replace("bank", word), {"R": HOSTILE, "D": '=1+1\t"'}
    frame = pd.DataFrame({"text": texts, HOSTILE: speeches["party"].map(groups)})
    run_contrast(frame, by=HOSTILE, words=None, min_count=150, tokenized=True).save(folder)
    return folder


def test_report_escapes_user_text_and_is_self_contained(hostile_folder):
    page = Page((hostile_folder / "report.html").read_text())
    assert f"Semantic differences by {HOSTILE}" in page.text
    assert HOSTILE.replace(" ", "/") in page.text
    assert not page.values("onerror")
    assert all(link.startswith(("data:", "#")) for link in page.values("src") + page.values("href"))
    assert set(read_table(hostile_folder / "passages.tsv")["group"]) == {HOSTILE, '=1+1\\t"'}
    assert "\t=" not in "".join(file.read_text() for file in hostile_folder.glob("*.tsv"))


def test_browser_shows_figure_and_searches_rows(hostile_folder, tmp_path):
    script = """<script>addEventListener("load", () => {
        const search = document.querySelector(".sortable input");
        search.value = "ALERT(1)>$"; search.dispatchEvent(new Event("input"));
        const widths = [...document.images].map(image => image.naturalWidth);
        const word = document.querySelector(".sortable td").textContent;
        document.body.textContent = JSON.stringify([widths, word]);
    })</script>"""
    [width], word = in_browser(hostile_folder / "report.html", script, tmp_path)
    assert width > 300
    assert word == HOSTILE.replace(" ", "/")


DIRECTION_FLAGS = (
    "--word bank {5} --vectors vectors.txt --out out --near {1} {2} --axis {3},{4}:{6}"
)


def test_cli_similarity_axes_and_vectors_match_python(
    frequent_words, run_cli, run_contrast, tmp_path
):
    assert (
        run_cli(
            f"--by party --reference r --window 4 --export unit --unit speaker {DIRECTION_FLAGS}"
        )[0]
        == 0
    )
    result = run_contrast(reference="R", window=4, unit="speaker")
    tables = {
        "similarity": result.similarity("bank", [frequent_words[1], frequent_words[2]]),
        "axes": result.axis("bank", [frequent_words[3], frequent_words[4]], frequent_words[6]),
        "vectors": result.vectors("bank", "unit").to_frame(),
    }
    for name, table in tables.items():
        table = table.drop(
            columns=["q", "excess_q", "note", "line", "file", "unit"], errors="ignore"
        )
        written = read_table(f"out/{name}.tsv", ["word", "key", "speaker"]).query("word == 'bank'")
        assert_frame_equal(written[list(table)], table, rtol=1e-4, atol=1e-6, check_dtype=False)
    assert (tmp_path / "out/axes.pdf").read_bytes().startswith(b"%PDF")
    assert run_cli("--by party --word bank --vectors vectors.txt --out out")[0] == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == BASE_FILES


def test_report_has_findings_first_and_methods_last(run_cli, tmp_path):
    status, printed, _ = run_cli(
        f"--by year --within party --periods 1995 --window 7 {DIRECTION_FLAGS}"
    )
    assert status == 0
    assert "year × party" in printed
    html = (tmp_path / "out/report.html").read_text()
    headings = re.findall(r"<(?:h\d[^>]*|summary|figcaption)>(.*?)<", html)
    assert len(set(headings)) == len(headings) > 10
    text = Page(html).text
    assert text.index("the trend over year depends") < text.index("distance [95% CI]")
    method = text[text.index("We analysed 1,000 documents (40,000 tokens)") :]
    for part in (
        "up to 7 context words",
        "1990 to 1994 and 1995 to 1999",
        "Kozlowski, Taddy and Evans",
    ):
        assert part in method
    decimals = re.findall(r'<td class="number">[^<]*?\.(\d+)', html)
    assert set(map(len, decimals)) == {3}
    assert len(Page(html).values("src")) == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--by party --reference Green", "is not a group; choose from 'D', 'R'"),
        ("--by party --axis {1},{2}", "needs two poles"),
        ("--by party --axis {1}:", "each pole"),
        ("--by party --axis {1}:nope,nada", "has an empty pole: no vector for 'nope', 'nada'"),
        ("--by party --axis {1},{2}:{2},{1}", "same words at both poles"),
        ("--by party --near nope", "no concept can be used: no vector for 'nope'"),
        ("--by party --periods 3", "has no periods"),
        ("--by year --periods 1", "from 2 to 100"),
        ("--by year --periods 2050", "runs from 1990 to 1999"),
        ("--by year --periods soon", "--periods: cannot parse 'soon'"),
        ("--by year --within year", "both --by and --within"),
        ("--by year --within speaker", "limit for --within is 20"),
        ("--by speaker --as-groups speaker --all-pairs", "780 comparisons"),
        ("--by party --window 101", "limit is 100"),
    ],
)
def test_invalid_option_gives_one_line_error(run_cli, tmp_path, flags, message):
    status, _, error = run_cli(f"{flags} --word bank --vectors vectors.txt --out out")
    assert (status, error.count("\n")) == (1, 1)
    assert message in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["contrasts.tsv", "timeline.tsv"])
def test_edited_table_is_not_replaced_or_deleted(run_contrast, party_contrast, tmp_path, name):
    run_contrast(by="year").save(tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write("my note\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(cb.CountbridgeError, match=f"'{name}', which was edited"):
        party_contrast.save(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_saved_vectors_reproduce_result_and_are_kept(run_cli, tmp_path):
    assert run_cli("--by party --word bank --out out")[0] == 0
    first = {
        name: (tmp_path / "out" / name).read_bytes() for name in ("contrasts.tsv", SAVED_VECTORS)
    }
    assert run_cli(f"--by party --word bank --vectors out/{SAVED_VECTORS} --out out")[0] == 0
    assert first == {name: (tmp_path / "out" / name).read_bytes() for name in first}
    assert run_cli("--by party --word bank --vectors vectors.txt --out out")[0] == 0
    assert not (tmp_path / "out" / SAVED_VECTORS).exists()


def test_passages_include_document_covariates(run_contrast, speeches, tmp_path):
    result = run_contrast(speeches.assign(rank=speeches["year"]), control="rank", unit="speaker")
    passages = result.passages("bank")
    expected = speeches.iloc[passages["line"] - 1][["party", "year", "speaker"]].astype(str)
    assert (
        passages[["party", "rank_", "speaker"]].to_numpy().tolist() == expected.to_numpy().tolist()
    )
    result.save(tmp_path)
    party, year, speaker = expected.iloc[0]
    covariates = f"party: {party}, rank_: {year}, speaker: {speaker}"
    assert covariates in Page((tmp_path / "report.html").read_text()).text


def test_lead_figure_starts_with_headline_word(run_contrast, frequent_words, senses, tmp_path):
    result = run_contrast(words=[*frequent_words[:50], "bank"], axis=senses)
    assert result._save_folder(tmp_path, "group")[0].startswith("“bank” lies further")
    assert result.plot("axes").axes[0].get_yticklabels()[0].get_text() == "bank"


def test_overlong_token_is_dropped_from_saved_vectors(run_contrast, speeches, tmp_path):
    texts = speeches["text"].where(speeches.index >= 6, speeches["text"] + " " + "x" * 20_000)
    run_contrast(speeches.assign(text=texts), vectors=None).save(tmp_path)
    assert max(map(len, cb.read_vectors(tmp_path / SAVED_VECTORS).words)) < 10
