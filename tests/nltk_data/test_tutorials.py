"""Tests that run each tutorial's commands exactly as written, on the real nltk_data."""

import pandas as pd
import pytest
from manual import assert_same, assert_similar_output, run_page

import countbridge as cb
from countbridge._io.tsv import read_table

pytestmark = [pytest.mark.workflow, pytest.mark.slow]


@pytest.fixture(autouse=True)
def set_nltk_data(nltk_data, monkeypatch):
    monkeypatch.setenv("NLTK_DATA", str(nltk_data))


def test_oov_tutorial_extends_news_vectors(tmp_path):
    assert_similar_output(*run_page("docs/tutorials/new-words.md", tmp_path))
    old, extended = (cb.read_vectors(tmp_path / name) for name in ("google.txt", "all.bin"))
    new = read_table(tmp_path / "new.tsv")
    assert extended.words == old.words + new.loc[new["kept"], "word"].tolist()
    tokens = {
        token for text in pd.read_csv(tmp_path / "news.csv")["text"] for token in cb.tokenize(text)
    }
    assert tokens - set(extended.words) == set(new.loc[new["evidence"] == "none", "word"])
    assert {"oil", "crude", "barrel"} & set(old.neighbours(extended["opec"], top=30)["word"])
    good = read_table(tmp_path / "good.tsv").query("kept")
    assert cb.read_vectors(tmp_path / "good.bin").words == [
        *old.words,
        "texaco",
        "crude_oil",
        *good["word"],
    ]
    assert 0 < len(good) < len(new)
    frequent = cb.load(tmp_path / "map").quality.set_index("occurrences").loc[32]
    assert frequent["cosine"] > frequent["cosine_of_mean"] + 0.1


def test_contrast_tutorial_compares_parties_and_years(tmp_path):
    assert_same(*run_page("docs/tutorials/meaning-by-group.md", tmp_path))
    texts = (file.read_text("latin-1") for file in (tmp_path / "addresses").iterdir())
    occurrences = pd.read_csv(tmp_path / "energy_uses.csv")
    assert len(occurrences) == sum(cb.tokenize(text).count("energy") for text in texts)
    assert (
        occurrences["file"].str.extract(r"(\d{4})")[0].astype(int).tolist()
        == occurrences["year"].tolist()
    )
    scores = read_table(tmp_path / "over_time/axes.tsv").query("word == 'energy'")
    assert scores.groupby("within")["difference"].last().lt(-0.1).tolist() == [True, True]
    assert (tmp_path / "over_time/axes.pdf").exists()


def test_alignment_tutorial_extends_news_vectors(tmp_path):
    assert_similar_output(*run_page("docs/tutorials/aligning.md", tmp_path))
    google, films, extended = (
        cb.read_vectors(tmp_path / name) for name in ("google.txt", "films.txt", "both.bin")
    )
    assert extended.words == google.words + [word for word in films.words if word not in google]
    assert (extended.vectors[: len(google)] == google.vectors).all()


def test_components_how_to_lists_components(tmp_path):
    documented, actual = run_page("docs/how-to/interpret-a-space.md", tmp_path)
    # FastICA's later components depend on how a processor rounds.
    assert_similar_output(*("\n".join(output.splitlines()[:3]) for output in (documented, actual)))
    assert len((tmp_path / "components.txt").read_text().splitlines()) == 200


def test_study_tutorial_runs_on_film_reviews(tmp_path):
    assert_similar_output(*run_page("docs/tutorials/study.md", tmp_path))
    errors = read_table(tmp_path / "study/results/reviews/tables/further_rmse.tsv")
    worst = errors.groupby(["method", "source"])["r2"].min()
    assert worst["sgd", "raw"] < 0 < worst["unit", "raw"]
    assert min(worst["sgd", "log"], worst["sgd", "ppmi"]) > 0.3


def test_sweep_tutorial_runs_without_cluster(tmp_path):
    assert_similar_output(*run_page("docs/tutorials/sweep.md", tmp_path))
    table = read_table(tmp_path / "study/results/reviews/tables/sweep.tsv")
    shared = table.query("method == 'sgd' and split == 'shared'")
    r2 = shared.pivot(index="window", columns="source", values="r2")
    assert (r2["ppmi"] > r2["log"]).all()
    assert r2["ppmi"].is_monotonic_increasing
