"""Which groups are compared: references, pairs, periods, and terms within strata."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import countbridge as cb
from countbridge._contrast.table import _change_scores


def test_reference_and_all_pairs_give_same_distances(frequent_words, run_contrast, speeches):
    frame = speeches.assign(party=speeches["party"].mask(speeches["speaker"] % 4 == 0, "Green"))
    pairs, chosen = run_contrast(frame, all_pairs=True).table, run_contrast(frame, reference=" r")
    assert pairs["term"].tolist() == ["Green vs D", "R vs D", "R vs Green"]
    assert chosen.table["term"].tolist() == ["D vs R", "Green vs R"]
    assert chosen.table["distance"].tolist() == pytest.approx(pairs["distance"][1:].tolist(), 1e-4)
    assert (
        chosen.axis("bank", frequent_words[1], frequent_words[2]).set_index("group")["difference"][
            "R"
        ]
        == 0
    )


@pytest.mark.parametrize(
    ("dated", "periods", "expected"),
    [
        (False, 2, ["1990 to 1994", "1995 to 1999"]),
        (False, [1997, 1992], ["1990 to 1991", "1992 to 1996", "1997 to 1999"]),
        (False, [1900, 1999, 2050], ["1990 to 1998", "1999"]),
        (True, [1995], ["31/01/1990 to 31/01/1994", "31/01/1995 to 31/01/1999"]),
        (True, ["1995-02-01"], ["31/01/1990 to 31/01/1995", "31/01/1996 to 31/01/1999"]),
    ],
)
def test_periods_accept_a_count_or_edges(
    frequent_words, run_contrast, speeches, dated, periods, expected
):
    frame = speeches.assign(year="31/01/" + speeches["year"].astype(str)) if dated else speeches
    table = run_contrast(frame, by="year", periods=periods).axis(
        "bank", frequent_words[1], frequent_words[2]
    )
    assert table["group"].tolist() == table["period"].tolist() == expected
    assert set(table["reference"]) == {expected[0]}


def test_window_limits_context_distance(senses, world):
    rng = np.random.default_rng(0)
    words = rng.choice(world.truth.words[3:200], (200, 4))
    texts = [f"{senses[i % 2]} {a} {b} bank {c} {d}" for i, (a, b, c, d) in enumerate(words)]
    texts += map(" ".join, world.lines)
    frame = pd.DataFrame({"text": texts, "odd": np.arange(len(texts)) % 2})
    for window, is_in_window in ((2, False), (3, True)):
        result = cb.contrast(frame, by="odd", words=["bank"], vectors=world.truth, window=window)
        assert (result.table["p"].item() < 0.001) == is_in_window


@pytest.fixture(scope="module")
def diverging_speeches(world, frequent_words, speeches, senses):
    """From 1995, only R uses `bank` in its second sense, and both parties change `loan`."""
    loan_senses = (
        frequent_words[5],
        world.truth.neighbours(frequent_words[5], 59, among=frequent_words[:20])["word"].iloc[-1],
    )
    texts = ["\n".join(map(" ".join, world.lines[i::1000])) for i in range(1000)]
    is_late, rows = speeches["year"] >= 1995, []
    for text, late, party in zip(texts, is_late, speeches["party"], strict=True):
        renamed = {senses[bool(late and party == "R")]: "bank", loan_senses[late]: "loan"}
        lines = (line.split() for line in text.splitlines())
        rows.append("\n".join(" ".join(renamed.get(w, w) for w in line) for line in lines))
    return speeches.assign(text=rows)


@pytest.mark.parametrize("unit", [None, "speaker"])
def test_interaction_detects_change_in_only_one_party(run_contrast, diverging_speeches, unit):
    result = run_contrast(
        diverging_speeches, by="year", within="party", words=["bank", "loan"], unit=unit
    )
    interactions = result.table.query("term == 'year × party'")
    assert interactions["q"].tolist() == pytest.approx(false_discovery_control(interactions["p"]))
    table = result.table.pivot(index="term", columns="word", values="p") < 0.01
    assert table.to_dict("index") == {
        "year within D": {"bank": False, "loan": True},
        "year within R": {"bank": True, "loan": True},
        "year × party": {"bank": True, "loan": False},
    }


def test_stratified_distances_match_cell_means(run_contrast, diverging_speeches, senses):
    frame = diverging_speeches.assign(late=diverging_speeches["year"] >= 1995)
    result = run_contrast(frame, by="late", within="party")
    cells = result.vectors("bank")
    assert cells.words == ["D, False", "D, True", "R, False", "R, True"]
    shift_d, shift_r = cells.vectors[1::2] - cells.vectors[::2]
    table = result.table.set_index("term")["distance"]
    # The reported distances are smaller, because they are corrected for sampling noise.
    assert table["True vs False within R"] == pytest.approx(shift_r @ shift_r, rel=0.15)
    assert table["late × party"] == pytest.approx(np.sum((shift_r - shift_d) ** 2), rel=0.25)
    scores = result.axis("bank", senses[1], senses[0])
    assert scores["reference"].tolist() == ["D, False"] * 2 + ["R, False"] * 2
    assert (scores["p"] < 0.01).tolist() == [False, False, False, True]


def test_change_score_falls_linearly_with_mean_cosine():
    rng = np.random.default_rng(0)
    baseline = pd.DataFrame(
        {
            "distance": rng.normal(0.03, 0.02, 200),
            "null_sd": 0.005,
            "mean_cosine": rng.normal(0.1, 0.03, 200),
            "occurrences": rng.integers(50, 5000, 200),
        }
    )
    word = baseline.iloc[[0] * 5].assign(mean_cosine=[0.0, 0.1, 0.2, 0.3, 0.4])
    steps = np.diff(_change_scores(word, baseline))
    assert steps == pytest.approx([steps[0]] * 4)
    assert steps[0] < 0
    assert abs(_change_scores(baseline, baseline).mean()) < 0.2
