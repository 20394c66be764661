"""Steps from one period to the next, against the comparison of those two periods as groups."""

import itertools

import numpy as np
import pytest
from pages import Page
from pandas.testing import assert_frame_equal

import countbridge as cb
from countbridge._io.tsv import read_table

BY_YEAR = {"by": "year", "periods": 5, "unit": "line"}
PERIODS = [f"{year} to {year + 1}" for year in range(1990, 2000, 2)]


@pytest.fixture(scope="module")
def episode(world, speeches, senses):
    """`bank` has its second sense only in 1994 and 1995."""
    texts = ("\n\n".join(map(" ".join, world.lines[at::1000])) for at in range(1000))
    years = 1990 + np.arange(1000) % 10
    texts = [
        text.replace(senses[year in (1994, 1995)], "bank")
        for text, year in zip(texts, years.tolist(), strict=True)
    ]
    return speeches.assign(text=texts, year=years, period=[PERIODS[at // 2] for at in years - 1990])


@pytest.fixture(scope="module")
def result(ask, episode, common):
    return ask(episode, words=[*common[3:18], "bank"], **BY_YEAR)


def test_a_change_that_returns_is_found_at_both_its_ends_and_not_by_the_trend(result):
    line = result.timeline("bank")
    assert line.loc[line["step_excess_q"] <= 0.05, "group"].tolist() == PERIODS[2:4]
    assert result.table.set_index("word")["excess_q"]["bank"] > 0.05


def test_a_step_is_the_contrast_of_its_two_periods(ask, episode, result):
    pairs = ask(episode, by="period", all_pairs=True, unit="line").table.set_index("term")
    terms = [f"{later} vs {earlier}" for earlier, later in itertools.pairwise(PERIODS)]
    steps = result.timeline("bank")[["step", "step_ordinary"]]
    np.testing.assert_allclose(steps, pairs.loc[terms, ["distance", "ordinary"]], atol=1e-6)


def test_few_steps_stand_out_where_nothing_changes(ask, common, senses):
    words = [word for word in common if word not in senses]
    found = ask(words=words, **BY_YEAR)
    q = np.concatenate([found.timeline(word)["step_excess_q"] for word in words[:25]])
    assert (len(q), np.mean(q <= 0.05) <= 0.01) == (100, True)


def test_the_report_leads_with_the_break_and_its_word(result, tmp_path):
    findings = result._saved(tmp_path, "group")
    steps = [f"from “{PERIODS[at]}” to “{PERIODS[at + 1]}”" for at in (1, 2)]
    assert f"“bank” changes {' and '.join(steps)}." in findings[0]
    text = Page((tmp_path / "report.html").read_text()).text
    assert text.index("How far each word has moved") < text.index("How far each word's meanings")
    written = read_table(tmp_path / "timeline.tsv").query("word == 'bank'").reset_index(drop=True)
    assert_frame_equal(written, result.timeline("bank"), rtol=1e-4, check_dtype=False)


def test_the_figure_has_the_band_the_steps_and_the_frequency(result, episode):
    figure = result.plot("timeline")
    lines, bars = figure.axes[0], next(axes for axes in figure.axes if axes.patches)
    assert lines.get_title("left") == "bank"
    assert any(each.get_alpha() for each in lines.collections)
    assert [line.get_xdata().tolist() for line in lines.lines[1:]] == [[1, 2], [2, 3]]
    tokens = episode.assign(token=episode["text"].str.split()).explode("token")
    expected = 1e6 * (tokens["token"] == "bank").groupby(tokens["period"]).mean()
    assert [bar.get_height() for bar in bars.patches] == pytest.approx(expected.tolist())


def test_a_word_that_only_steps_is_described_among_all_words(ask, episode, tmp_path, monkeypatch):
    monkeypatch.setattr("countbridge._contrast.findings._SHOWN_ROWS", 3)
    monkeypatch.setattr("countbridge._contrast.stored._DESCRIBED_WORDS", 6)
    ask(episode, words=None, min_count=150, **BY_YEAR).save(tmp_path)
    assert "bank" in set(read_table(tmp_path / "timeline.tsv")["word"])


def test_a_reference_in_the_middle_has_a_row_for_its_step(ask, episode):
    line = ask(episode, reference=PERIODS[2], **BY_YEAR).timeline("bank").set_index("group")
    assert (list(line.index), line["distance"][PERIODS[2]]) == (PERIODS, 0)
    assert (line["step_excess_q"] <= 0.05).tolist() == [False, False, True, True, False]


def test_no_step_crosses_from_one_stratum_to_the_next(ask, episode):
    line = ask(episode, within="party", **BY_YEAR).timeline("bank")
    expected = [f"{party}, {period}" for party in "DR" for period in PERIODS[2:4]]
    assert line.nlargest(4, "step").sort_index()["group"].tolist() == expected


def test_groups_have_no_timeline(by_party):
    with pytest.raises(cb.CountbridgeError, match="'party' holds groups"):
        by_party.timeline("bank")
