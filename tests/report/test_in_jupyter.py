"""What objects show of themselves in a notebook."""

import io
import sys

import pandas as pd
import pytest
from matplotlib.figure import Figure

import countbridge as cb
from countbridge._io.progress import track

ODD = "<b>$\\x$</b>"


@pytest.fixture(scope="module")
def results(world):
    lines = [[*words, ODD] for words in world.lines[:3]] + list(world.lines[3:])
    bridge = cb.fit(lines, world.truth, spelling=False)
    frame = pd.DataFrame({"text": map(" ".join, world.lines[:900]), "year": range(1100, 2000)})
    frame["side"], word = [ODD, "plain"] * 450, frame["text"].str.split().explode().mode()[0]
    asked = {"words": [word], "vectors": world.truth}
    return {
        "bridge": bridge,
        "induced": bridge.induce(lines, [ODD]),
        "comparison": cb.compare(world.truth, world.truth),
        "alignment": cb.align(world.truth, world.truth),
        "groups": cb.contrast(frame, by="side", **asked),
        "trend": cb.contrast(frame, by="year", **asked),
    }


def test_summaries_are_short_and_keep_words_as_text(results):
    shown = {"space": cb.Space([ODD, *map(str, range(999))], [[1] * 300] * 1000), **results}
    pages = {name: each._repr_html_() for name, each in shown.items()}
    assert all("<table" in page and len(page) < 4000 and ODD not in page for page in pages.values())
    assert all("&lt;b&gt;$" in pages[name] for name in ("space", "induced", "groups"))


def test_every_result_has_a_figure_that_shows_without_pyplot(results):
    for figure in [*(each.plot() for each in results.values()), results["trend"].plot("timeline")]:
        assert isinstance(figure, Figure)
        assert figure.axes[0].has_data()
        assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(cb.CountbridgeError, match="no figure 'timeline'; it has intervals"):
        results["groups"].plot("timeline")


def test_progress_is_shown_in_a_cell(monkeypatch):
    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stderr", cell)
    monkeypatch.setattr("countbridge._io.progress._DELAY_SECONDS", 0)
    assert list(track(range(3), "waiting")) == [0, 1, 2]
    assert "waiting" in cell.getvalue()
