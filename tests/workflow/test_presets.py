import gzip
import os
import re
import zipfile

import pytest
from projects import small_text

pytestmark = [pytest.mark.workflow, pytest.mark.slow]


@pytest.fixture
def project(study, tmp_path, pytestconfig):
    fresh = study.copy(tmp_path / "project", results=False)
    (fresh.folder / "config.yaml").write_bytes((pytestconfig.rootpath / "config.yaml").read_bytes())
    return fresh


def preset(name):
    return "--configfile", f"workflow/presets/{name}.yaml"


def vocabulary(project, name):
    lines = (project.folder / "results" / name / "vocab.tsv").read_text().splitlines()
    return {word: int(count) for word, count, _ in (line.split("\t") for line in lines[1:])}


def test_paper_preset_reads_ukwac_files(project, benchmark_data):
    assert "`corpus` is empty" in project.run(*preset("paper"), succeeds=False)
    sentences = "".join(
        '<text id="ukwac:x">\n<s>\n'
        + "".join(f"{word}\tNN\tlemma\n" for word in [*line.split(), "café"] if word.isalpha())
        + "</text>\n</s>\n"
        for line in small_text().splitlines()
    )
    (project.folder / "UKWAC-1.xml.gz").write_bytes(gzip.compress(sentences.encode("latin-1")))
    arguments = (*preset("paper"), "--config", "corpus=UKWAC-*.gz")
    project.run("results/ukwac/vocab.tsv", *arguments)
    words = vocabulary(project, "ukwac")
    assert words["café"] == len(small_text().splitlines())
    assert not {"s", "text", "lemma", "nn", "ukwac"} & set(words) - set(small_text().split())
    assert project.planned_jobs(*arguments)["fit_sgd"] == 9 * 2


def test_paper_preset_fails_on_missing_benchmark(project, tmp_path):
    env = os.environ | {"COUNTBRIDGE_DATA": str(tmp_path)}
    corpus = ("--config", f"corpus={project.corpus}")
    assert "rg.txt" in project.run(*preset("paper"), *corpus, env=env, succeeds=False)


def test_text8_is_read_from_data_folder(project, tmp_path):
    env = os.environ | {"COUNTBRIDGE_DATA": str(tmp_path)}
    # A dry run fetches nothing.
    assert project.planned_jobs(*preset("text8"), env=env)["tokenize"] == 1
    assert "text8.zip" in project.run(*preset("text8"), env=env, succeeds=False)
    with zipfile.ZipFile(tmp_path / "text8.zip", "w") as archive:
        archive.writestr("text8", " ".join(small_text().split()))
    project.run("results/text8/vocab.tsv", *preset("text8"), env=env)
    assert vocabulary(project, "text8")["the"] == small_text().split().count("the")


def test_wikitext_is_read_from_its_archive(project, tmp_path):
    env = os.environ | {"COUNTBRIDGE_DATA": str(tmp_path)}
    article = " \n = Zebra = \n \n A well @-@ known <unk> . \n"
    with zipfile.ZipFile(tmp_path / "wikitext-103-v1.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("wikitext-103/", "")
        archive.writestr("wikitext-103/wiki.train.tokens", small_text() + article * 20)
        archive.writestr("wikitext-103/wiki.valid.tokens", article * 2)
    project.run("results/wikitext103/vocab.tsv", *preset("wikitext103"), env=env)
    words = vocabulary(project, "wikitext103")
    assert words["zebra"] == 22
    assert not {"=", "@-@", "."} & set(words)


def test_quick_preset_needs_no_nltk_environment(project):
    assert "nltk" not in project.run(*preset("quick"), "--list-conda-envs").replace("nltk/", "")


def test_ecco_preset_reads_raw_books_without_duplicates(project):
    clone = project.folder / "TCP-ECCO-texts"
    clone.mkdir()
    for name in ("K000039.000.txt", "TCPECCOcombined-01.txt"):
        (clone / name).write_text(small_text() + "Of Lan\u2223guage.THE END.\n" * 20)
    (clone / "K000122.000.txt").touch()
    project.run("results/ecco/vocab.tsv", *preset("ecco"))
    assert vocabulary(project, "ecco")["language"] == 20 + small_text().split().count("language")


def test_documented_rule_graph_matches_default_run(project, pytestconfig):
    svg = (pytestconfig.rootpath / "docs/images/rules.svg").read_text()
    rules = re.findall(r'label = "(\w+)"', project.run("--rulegraph"))
    assert sorted(re.findall(r">(\w+)</text>", svg)) == sorted(rules)
