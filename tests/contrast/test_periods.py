"""Steps between consecutive periods, checked against comparing those periods as groups."""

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
def temporary_change(world, speeches, senses):
    """Return speeches in which `bank` has its second sense only in 1994 and 1995."""
    texts = ("\n\n".join(map(" ".join, world.lines[i::1000])) for i in range(1000))
    years = 1990 + np.arange(1000) % 10
    texts = [
        text.replace(senses[year in (1994, 1995)], "bank")
        for text, year in zip(texts, years.tolist(), strict=True)
    ]
    return speeches.assign(
        text=texts, year=years, period=[PERIODS[offset // 2] for offset in years - 1990]
    )


@pytest.fixture(scope="module")
def result(run_contrast, temporary_change, frequent_words):
    return run_contrast(temporary_change, words=[*frequent_words[3:18], "bank"], **BY_YEAR)


def test_temporary_change_is_found_by_steps_not_trend(result):
    timeline = result.timeline("bank")
    assert timeline.loc[timeline["step_excess_q"] <= 0.05, "group"].tolist() == PERIODS[2:4]
    assert result.table.set_index("word")["excess_q"]["bank"] > 0.05


def test_step_equals_contrast_of_its_two_periods(run_contrast, temporary_change, result):
    pairs = run_contrast(
        temporary_change, by="period", all_pairs=True, unit="line"
    ).table.set_index("term")
    terms = [f"{later} vs {earlier}" for earlier, later in itertools.pairwise(PERIODS)]
    steps = result.timeline("bank")[["step", "step_ordinary"]]
    np.testing.assert_allclose(steps, pairs.loc[terms, ["distance", "ordinary"]], atol=1e-6)


def test_few_steps_exceed_baseline_without_change(run_contrast, frequent_words, senses):
    words = [word for word in frequent_words if word not in senses]
    unchanged = run_contrast(words=words, **BY_YEAR)
    q = np.concatenate([unchanged.timeline(word)["step_excess_q"] for word in words[:25]])
    assert (len(q), np.mean(q <= 0.05) <= 0.01) == (100, True)


def test_report_leads_with_steps_above_baseline(result, tmp_path):
    findings = result._save_folder(tmp_path, "group")
    steps = [f"from “{PERIODS[i]}” to “{PERIODS[i + 1]}”" for i in (1, 2)]
    assert f"“bank” changes {' and '.join(steps)}." in findings[0]
    text = Page((tmp_path / "report.html").read_text()).text
    assert text.index("Semantic change from the reference period") < text.index(
        "Each word's semantic distance"
    )
    written = read_table(tmp_path / "timeline.tsv").query("word == 'bank'").reset_index(drop=True)
    assert_frame_equal(written, result.timeline("bank"), rtol=1e-4, check_dtype=False)


def test_timeline_figure_shows_band_steps_and_frequency(result, temporary_change):
    figure = result.plot("timeline")
    lines, bars = figure.axes[0], next(axes for axes in figure.axes if axes.patches)
    assert lines.get_title("left") == "bank"
    assert any(collection.get_alpha() for collection in lines.collections)
    assert [line.get_xdata().tolist() for line in lines.lines[1:]] == [[1, 2], [2, 3]]
    tokens = temporary_change.assign(token=temporary_change["text"].str.split()).explode("token")
    expected = 1e6 * (tokens["token"] == "bank").groupby(tokens["period"]).mean()
    assert [bar.get_height() for bar in bars.patches] == pytest.approx(expected.tolist())


def test_word_with_only_steps_above_baseline_is_described(
    run_contrast, temporary_change, tmp_path, monkeypatch
):
    monkeypatch.setattr("countbridge._contrast.findings._MAX_TOP_ROWS", 3)
    monkeypatch.setattr("countbridge._contrast.output._MAX_DESCRIBED_WORDS", 6)
    run_contrast(temporary_change, words=None, min_count=150, **BY_YEAR).save(tmp_path)
    assert "bank" in set(read_table(tmp_path / "timeline.tsv")["word"])


def test_middle_reference_period_has_row_for_its_step(run_contrast, temporary_change):
    timeline = (
        run_contrast(temporary_change, reference=PERIODS[2], **BY_YEAR)
        .timeline("bank")
        .set_index("group")
    )
    assert (list(timeline.index), timeline["distance"][PERIODS[2]]) == (PERIODS, 0)
    assert (timeline["step_excess_q"] <= 0.05).tolist() == [False, False, True, True, False]


def test_steps_do_not_cross_strata(run_contrast, temporary_change):
    timeline = run_contrast(temporary_change, within="party", **BY_YEAR).timeline("bank")
    expected = [f"{party}, {period}" for party in "DR" for period in PERIODS[2:4]]
    assert timeline.nlargest(4, "step").sort_index()["group"].tolist() == expected


def test_timeline_of_categorical_covariate_raises(party_contrast):
    with pytest.raises(cb.CountbridgeError, match="'party' is categorical"):
        party_contrast.timeline("bank")
