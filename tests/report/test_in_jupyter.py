"""Result objects display as HTML summaries and figures in Jupyter."""

import io
import sys

import pandas as pd
import pytest
from matplotlib.figure import Figure

import countbridge as cb
from countbridge._io.progress import track

MARKUP_WORD = "<b>$\\x$</b>"


@pytest.fixture(scope="module")
def results(world):
    lines = [[*words, MARKUP_WORD] for words in world.lines[:3]] + list(world.lines[3:])
    bridge = cb.fit(lines, world.truth, spelling=False)
    frame = pd.DataFrame({"text": map(" ".join, world.lines[:900]), "year": range(1100, 2000)})
    frame["side"], word = (
        [MARKUP_WORD, "plain"] * 450,
        frame["text"].str.split().explode().mode()[0],
    )
    options = {"words": [word], "vectors": world.truth}
    return {
        "bridge": bridge,
        "induced": bridge.induce(lines, [MARKUP_WORD]),
        "comparison": cb.compare(world.truth, world.truth),
        "alignment": cb.align(world.truth, world.truth),
        "groups": cb.contrast(frame, by="side", **options),
        "trend": cb.contrast(frame, by="year", **options),
    }


def test_html_summaries_are_short_and_escaped(results):
    objects = {
        "space": cb.Space([MARKUP_WORD, *map(str, range(999))], [[1] * 300] * 1000),
        **results,
    }
    pages = {name: result._repr_html_() for name, result in objects.items()}
    assert all(
        "<table" in page and len(page) < 4000 and MARKUP_WORD not in page for page in pages.values()
    )
    assert all("&lt;b&gt;$" in pages[name] for name in ("space", "induced", "groups"))


def test_every_result_plots_without_pyplot(results):
    for figure in [
        *(result.plot() for result in results.values()),
        results["trend"].plot("timeline"),
    ]:
        assert isinstance(figure, Figure)
        assert figure.axes[0].has_data()
        assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(cb.CountbridgeError, match="no figure 'timeline'; it has intervals"):
        results["groups"].plot("timeline")


def test_progress_bar_is_shown_in_notebook(monkeypatch):
    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stderr", cell)
    monkeypatch.setattr("countbridge._io.progress._DELAY_SECONDS", 0)
    assert list(track(range(3), "waiting")) == [0, 1, 2]
    assert "waiting" in cell.getvalue()
