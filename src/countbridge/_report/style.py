"""The matplotlib style shared by all figures, and helpers to create and render them.

This module does not use pyplot, so it leaves the user's backend and open figures untouched.
"""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from matplotlib import figure as mpl_figure
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.rcsetup import cycler

from countbridge._errors import escape_unprintable

# The Okabe-Ito colour-blind-safe palette. Markers keep the series distinct in greyscale prints.
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, PURPLE, SKY = "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY = "#222222", "#777777"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", ":", "-.")
SEQUENTIAL = "cividis"
DIVERGING = "RdBu_r"

Images = dict[str, bytes]  # image format -> encoded figure

_MAX_LABEL_LENGTH = 28
_RC_PARAMS: dict[Any, Any] = {
    "text.parse_math": False,  # a user's word may look like mathtext, as `$x$` does
    "figure.constrained_layout.wspace": 0.05,
    "figure.constrained_layout.hspace": 0.05,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4,
    "image.cmap": SEQUENTIAL,
    "savefig.dpi": 160,
    # Store text as characters, not outlines, so the browser can pick a font for any writing system.
    "svg.fonttype": "none",
    "svg.hashsalt": "countbridge",
    "pdf.fonttype": 42,  # TrueType; many journals reject the default Type 3 fonts
}
COLUMN_WIDTH_INCHES = 3.3
_COLUMN_RC_PARAMS: dict[Any, Any] = {
    "font.size": 7,
    "axes.titlesize": 7.5,
    "figure.titlesize": 8,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.8,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "axes.labelpad": 2,
    "axes.titlepad": 3,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "legend.borderpad": 0,
    "figure.dpi": 150,
    "savefig.dpi": 300,
}


class Figure(mpl_figure.Figure):
    """A figure that is always saved with its `rc_params`. Jupyter can display it without pyplot."""

    rc_params: dict[Any, Any] = _RC_PARAMS

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure under its own rcParams. Arguments are passed on to matplotlib."""
        with style.context(["default", self.rc_params]), warnings.catch_warnings():
            # matplotlib's font lacks some writing systems, but an SVG viewer uses its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png", dpi=self.dpi)
        return content.getvalue()


@contextmanager
def styled_figure(
    width: float, height: float, rc_params: dict[Any, Any] = _RC_PARAMS
) -> Iterator[Figure]:
    """Yield an empty figure of this size in inches. The style applies inside the `with` block."""
    with style.context(["default", rc_params]):
        figure = Figure(figsize=(width, height), layout="constrained")
        figure.rc_params = rc_params
        FigureCanvasAgg(figure)
        yield figure


def column_figure(height: float) -> AbstractContextManager[Figure]:
    """Return a `styled_figure` that fits one journal column without being scaled."""
    return styled_figure(COLUMN_WIDTH_INCHES, height, _RC_PARAMS | _COLUMN_RC_PARAMS)


def series_style(index: int) -> dict[str, Any]:
    """Return the colour and marker of the series at `index`. Every second marker is hollow."""
    colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
    return {"color": colour, "marker": marker, "markerfacecolor": "white" if index % 2 else colour}


def render_figure(figure: Figure, image_format: str) -> bytes:
    """Render a figure as "png", "svg" or "pdf". The output is byte-for-byte reproducible."""
    metadata_without_date = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    content = io.BytesIO()
    figure.savefig(content, format=image_format, metadata=metadata_without_date.get(image_format))
    return content.getvalue()


def render_formats(figure: Figure, other_formats: Sequence[str] = ("svg", "pdf")) -> Images:
    """Render a figure as PNG and in each of `other_formats`."""
    png = render_figure(figure, "png")
    # Reuse the PNG's layout, because computing a layout takes half of the rendering time.
    figure.set_layout_engine("none")
    return {"png": png} | {
        image_format: render_figure(figure, image_format) for image_format in other_formats
    }


def format_label(word: str) -> str:
    """Format a user's word as an axis label: make it printable and truncate it if it is long."""
    text = escape_unprintable(word).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    return text if len(text) <= _MAX_LABEL_LENGTH else text[: _MAX_LABEL_LENGTH - 1] + "…"


def set_log_axis(axes: Any, which: str, base: int = 10) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers as tick labels."""
    getattr(axes, f"set_{which}scale")("log", base=base)
    axis = getattr(axes, f"{which}axis")
    # The default labels need mathtext, which this style turns off.
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    axis.set_minor_formatter("")


def draw_empty_panel(axes: Any, reason: str) -> None:
    """Hide the axes of an empty panel and show the reason instead."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, reason, ha="center", va="center", color=GREY, transform=axes.transAxes)


def empty_figure(reason: str) -> Figure:
    """Return a placeholder figure that explains why there is nothing to plot."""
    with column_figure(0.8) as figure:
        draw_empty_panel(figure.subplots(), textwrap.fill(reason, 50))
    return figure
