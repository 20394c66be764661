"""The command, and the folder that it writes."""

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
KEPT = "word_vectors.bin"
ALWAYS = {"contrasts.tsv", "neighbours.tsv", "passages.tsv", "report.html", "settings.json"}
ALWAYS |= {"intervals.png", "intervals.svg", "intervals.pdf", "vectors.tsv", ".countbridge.json"}


@pytest.fixture
def run(command, common, speeches, world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    speeches.to_csv("a.csv", index=False)
    cb.write_vectors(world.truth, "vectors.txt")
    return lambda flags: command("contrast", "--corpus", "a.csv", *flags.format(*common).split())


def test_the_command_writes_what_python_gives(run, by_party, tmp_path):
    status, printed, _ = run("--by party --word bank --vectors vectors.txt --out out")
    assert status == 0
    assert "R vs D" in printed
    for text in printed, Page((tmp_path / "out/report.html").read_text()).text:
        assert 0 < text.index("1 of 1 comparisons stand out") + 1 < text.index("differ at all")
    assert {path.name for path in (tmp_path / "out").iterdir()} == ALWAYS
    written = read_table("out/contrasts.tsv").drop(columns="note")
    assert_frame_equal(written, by_party.table.drop(columns="note"), rtol=1e-4, check_dtype=False)
    assert_frame_equal(read_table("out/neighbours.tsv"), by_party.neighbours("bank"), rtol=1e-4)
    quoted = read_table("out/passages.tsv")["passage"].tolist()
    assert quoted == by_party.passages("bank")["passage"].tolist()
    settings = json.loads((tmp_path / "out/settings.json").read_text())
    assert (settings["version"], settings["documents"], settings["tokens"]) == (3, 1000, 40_000)


def test_a_number_gets_a_timeline_that_a_later_run_does_not_leave_behind(run, speeches, tmp_path):
    years = speeches["year"] % 5 + 5 * (speeches["party"] == "R")
    speeches.assign(year=years).to_csv("a.csv")
    assert run("--by year --as-number year --word bank --out out")[0] == 0
    line = read_table("out/timeline.tsv").set_index("group")
    assert line["low"]["2 to 3"] < 0 < line["low"]["6 to 7"]
    assert len(Page((tmp_path / "out/report.html").read_text()).values("src")) == 2
    (tmp_path / "out/notes.txt").write_text("mine")
    assert run("--by party --unit speaker --word bank --out out")[0] == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == ALWAYS | {"notes.txt", KEPT}


def test_a_map_of_the_first_release_serves_as_vectors(command, pytestconfig, tmp_path):
    old = pytestconfig.rootpath / "tests/released/data/map_v1"
    first, *words = cb.load(old).fitted.features.vocab.words[:61]
    for name, some in ("a", words[:30]), ("b", words[30:]):
        lines = (f"{some[at]} {first} {some[0]}\n" for at in range(30))
        (tmp_path / name).write_text("".join(lines))
    asked = (
        "--by",
        "file",
        "--unit",
        "line",
        "--word",
        first,
        "--map",
        old,
        "--out",
        tmp_path / "out",
    )
    assert command("contrast", "--corpus", tmp_path / "a", tmp_path / "b", *asked)[0] == 0
    row = read_table(tmp_path / "out/contrasts.tsv").iloc[0]
    assert (row["term"], row["units"]) == ("b vs a", 60)
    assert row["p"] < 0.05


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--by side --word bank --out out", "its columns are"),
        ("--by party --word bank --min-count 3 --out out", "goes with --all-words"),
        ("--by party --word bank --out vectors.txt", "is a file"),
        ("--by party --words out/contrasts.tsv --out out", "contrasts.tsv"),
    ],
)
def test_a_refused_run_keeps_the_earlier_one(run, by_party, tmp_path, flags, message):
    by_party.save("out")
    shutil.copytree("out", "before")
    status, _, error = run(flags)
    assert status
    assert message in error
    assert error.count("\n") == 1
    for file in (tmp_path / "before").iterdir():
        assert file.read_bytes() == (tmp_path / "out" / file.name).read_bytes()


def test_no_folder_is_written_when_no_word_has_a_result(run, tmp_path):
    status, _, error = run("--by year --word absent --out out")
    assert (status, error.count("\n")) == (1, 1)
    assert "not in the corpus" in error
    assert not (tmp_path / "out").exists()


def test_a_timeline_starts_where_the_word_does(ask, speeches, tmp_path):
    is_used = speeches["text"].str.contains("bank")
    ask(speeches.assign(year=speeches["year"] + 20 * is_used), by="year").save(tmp_path)
    line = read_table(tmp_path / "timeline.tsv")
    assert len(line)
    assert line["distance"].notna().all()
    assert not line["reference"].astype(str).str.startswith("1990").any()


def test_no_file_shows_a_full_path(command, run, tmp_path):
    given = "--corpus", tmp_path / "a.csv", "--vectors", tmp_path / "vectors.txt"
    assert command("contrast", *given, "--by", "party", "--word", "bank", "--out", "out")[0] == 0
    assert json.loads((tmp_path / "out/settings.json").read_text())["corpus"] == "a.csv"
    assert not any(bytes(tmp_path) in file.read_bytes() for file in (tmp_path / "out").iterdir())


@pytest.fixture(scope="module")
def hostile(ask, speeches, world, tmp_path_factory):
    word, folder = HOSTILE.replace(" ", "/"), tmp_path_factory.mktemp("hostile")
    texts, groups = speeches["text"].str.replace("bank", word), {"R": HOSTILE, "D": '=1+1\t"'}
    frame = pd.DataFrame({"text": texts, HOSTILE: speeches["party"].map(groups)})
    ask(frame, by=HOSTILE, words=None, min_count=150, tokenized=True).save(folder)
    return folder


def test_users_text_stays_text_and_the_page_needs_no_network(hostile):
    page = Page((hostile / "report.html").read_text())
    assert f"Meaning by {HOSTILE}" in page.text
    assert HOSTILE.replace(" ", "/") in page.text
    assert not page.values("onerror")
    assert all(link.startswith(("data:", "#")) for link in page.values("src") + page.values("href"))
    assert set(read_table(hostile / "passages.tsv")["group"]) == {HOSTILE, '=1+1\\t"'}
    assert "\t=" not in "".join(file.read_text() for file in hostile.glob("*.tsv"))


def test_a_browser_shows_the_figure_and_searches_the_rows(hostile, tmp_path):
    script = """<script>addEventListener("load", () => {
        const search = document.querySelector(".sortable input");
        search.value = "ALERT(1)>$"; search.dispatchEvent(new Event("input"));
        const widths = [...document.images].map(image => image.naturalWidth);
        const word = document.querySelector(".sortable td").textContent;
        document.body.textContent = JSON.stringify([widths, word]);
    })</script>"""
    [width], word = in_browser(hostile / "report.html", script, tmp_path)
    assert width > 300
    assert word == HOSTILE.replace(" ", "/")


DIRECTED = "--word bank {5} --vectors vectors.txt --out out --near {1} {2} --axis {3},{4}:{6}"


def test_nearness_axes_and_vectors_are_written_as_python_gives_them(common, run, ask, tmp_path):
    assert (
        run(f"--by party --reference r --window 4 --export unit --unit speaker {DIRECTED}")[0] == 0
    )
    result = ask(reference="R", window=4, unit="speaker")
    tables = {
        "similarity": result.similarity("bank", [common[1], common[2]]),
        "axes": result.axis("bank", [common[3], common[4]], common[6]),
        "vectors": result.vectors("bank", "unit").to_frame(),
    }
    for name, table in tables.items():
        table = table.drop(
            columns=["q", "excess_q", "note", "line", "file", "unit"], errors="ignore"
        )
        written = read_table(f"out/{name}.tsv", ["word", "key", "speaker"]).query("word == 'bank'")
        assert_frame_equal(written[list(table)], table, rtol=1e-4, atol=1e-6, check_dtype=False)
    assert (tmp_path / "out/axes.pdf").read_bytes().startswith(b"%PDF")
    assert run("--by party --word bank --vectors vectors.txt --out out")[0] == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == ALWAYS


def test_the_report_starts_with_findings_and_ends_with_this_runs_method(run, tmp_path):
    status, printed, _ = run(f"--by year --within party --periods 1995 --window 7 {DIRECTED}")
    assert status == 0
    assert "year × party" in printed
    html = (tmp_path / "out/report.html").read_text()
    headings = re.findall(r"<(?:h\d[^>]*|summary|figcaption)>(.*?)<", html)
    assert len(set(headings)) == len(headings) > 10
    text = Page(html).text
    assert text.index("The trend with year") < text.index("distance [95%]")
    method = text[text.index("We analysed 1,000 documents (40,000 tokens)") :]
    for part in ("up to 7 words", "1990 to 1994 and 1995 to 1999", "Kozlowski, Taddy and Evans"):
        assert part in method
    decimals = re.findall(r'<td class="number">[^<]*?\.(\d+)', html)
    assert set(map(len, decimals)) == {3}
    assert len(Page(html).values("src")) == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--by party --reference Green", "is not a group; choose from 'D', 'R'"),
        ("--by party --axis {1},{2}", "needs two sides"),
        ("--by party --axis {1}:", "each side"),
        ("--by party --axis {1}:nope,nada", "loses a whole side: there is none for 'nope', 'nada'"),
        ("--by party --axis {1},{2}:{2},{1}", "same words on both sides"),
        ("--by party --near nope", "no concept has a vector: there is none for 'nope'"),
        ("--by party --periods 3", "has no periods"),
        ("--by year --periods 1", "from 2 to 100"),
        ("--by year --periods 2050", "runs from 1990 to 1999"),
        ("--by year --periods soon", "'soon' is no value"),
        ("--by year --within year", "both --by and --within"),
        ("--by year --within speaker", "limit for --within is 20"),
        ("--by speaker --as-groups speaker --all-pairs", "780 comparisons"),
        ("--by party --window 101", "limit is 100"),
    ],
)
def test_a_bad_option_gets_one_line(run, tmp_path, flags, message):
    status, _, error = run(f"{flags} --word bank --vectors vectors.txt --out out")
    assert (status, error.count("\n")) == (1, 1)
    assert message in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["contrasts.tsv", "timeline.tsv"])
def test_an_edited_table_is_neither_replaced_nor_deleted(ask, by_party, tmp_path, name):
    ask(by="year").save(tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write("my note\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(cb.CountbridgeError, match=f"'{name}', which was edited"):
        by_party.save(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_kept_vectors_give_the_same_result_and_outlast_the_run_that_uses_them(run, tmp_path):
    assert run("--by party --word bank --out out")[0] == 0
    first = {name: (tmp_path / "out" / name).read_bytes() for name in ("contrasts.tsv", KEPT)}
    assert run(f"--by party --word bank --vectors out/{KEPT} --out out")[0] == 0
    assert first == {name: (tmp_path / "out" / name).read_bytes() for name in first}
    assert run("--by party --word bank --vectors vectors.txt --out out")[0] == 0
    assert not (tmp_path / "out" / KEPT).exists()


def test_passages_have_the_covariates_of_their_documents(ask, speeches, tmp_path):
    result = ask(speeches.assign(rank=speeches["year"]), control="rank", unit="speaker")
    passages = result.passages("bank")
    expected = speeches.iloc[passages["line"] - 1][["party", "year", "speaker"]].astype(str)
    assert (
        passages[["party", "rank_", "speaker"]].to_numpy().tolist() == expected.to_numpy().tolist()
    )
    result.save(tmp_path)
    party, year, speaker = expected.iloc[0]
    shown = f"party: {party}, rank_: {year}, speaker: {speaker}"
    assert shown in Page((tmp_path / "report.html").read_text()).text


def test_the_lead_figure_starts_with_the_word_of_the_headline(ask, common, senses, tmp_path):
    result = ask(words=[*common[:50], "bank"], axis=senses)
    assert result._saved(tmp_path, "group")[0].startswith("“bank” lies further")
    assert result.plot("axes").axes[0].get_yticklabels()[0].get_text() == "bank"


def test_a_token_too_long_for_a_vector_file_does_not_stop_the_saving(ask, speeches, tmp_path):
    texts = speeches["text"].where(speeches.index >= 6, speeches["text"] + " " + "x" * 20_000)
    ask(speeches.assign(text=texts), vectors=None).save(tmp_path)
    assert max(map(len, cb.read_vectors(tmp_path / KEPT).words)) < 10
