"""The look of every figure, and how it becomes bytes.

Nothing here goes through pyplot, so a library user's backend and open figures are left alone.
"""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from matplotlib import figure as plain
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.rcsetup import cycler

from countbridge._errors import printable

# Okabe and Ito's palette. Pair a colour with a marker, so that grey-scale prints read too.
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, PURPLE, SKY = "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY = "#222222", "#777777"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", ":", "-.")
SEQUENTIAL = "cividis"
DIVERGING = "RdBu_r"

Images = dict[str, bytes]  # a figure's bytes by suffix

_LONGEST_LABEL = 28
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # `$x$` is a word; `log_axis` labels ticks without mathtext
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
    "svg.fonttype": "none",  # text stays text, and a browser finds a font for any script
    "svg.hashsalt": "countbridge",
    "pdf.fonttype": 42,  # many journals refuse the default, Type 3
}
COLUMN_INCHES = 3.3
_IN_A_COLUMN: dict[Any, Any] = {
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


class Figure(plain.Figure):
    """A figure that keeps its look whenever it is saved, and that Jupyter shows without pyplot."""

    look: dict[Any, Any] = _SETTINGS

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """As matplotlib's own."""
        with style.context(["default", self.look]), warnings.catch_warnings():
            # The bundled font lacks some scripts. An SVG leaves the font to its viewer.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png", dpi=self.dpi)
        return content.getvalue()


@contextmanager
def drawing(width: float, height: float, look: dict[Any, Any] = _SETTINGS) -> Iterator[Figure]:
    """Yield an empty figure, sized in inches. Draw it inside the block."""
    with style.context(["default", look]):
        figure = Figure(figsize=(width, height), layout="constrained")
        figure.look = look
        FigureCanvasAgg(figure)
        yield figure


def column_drawing(height: float) -> AbstractContextManager[Figure]:
    """The same, as wide as a journal's column, so that it is printed without being shrunk."""
    return drawing(COLUMN_INCHES, height, _SETTINGS | _IN_A_COLUMN)


def series_style(index: int) -> dict[str, Any]:
    """A colour and a marker. Every second marker is hollow."""
    colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
    return {"color": colour, "marker": marker, "markerfacecolor": "white" if index % 2 else colour}


def rendered(figure: Figure, suffix: str) -> bytes:
    """The figure as "png", "svg" or "pdf". The same figure always gives the same bytes."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    content = io.BytesIO()
    figure.savefig(content, format=suffix, metadata=undated.get(suffix))
    return content.getvalue()


def rendered_formats(figure: Figure, others: Sequence[str] = ("svg", "pdf")) -> Images:
    """The figure as PNG, and in these other formats."""
    png = rendered(figure, "png")
    figure.set_layout_engine("none")  # laying out is half of the work, and once is enough
    return {"png": png} | {suffix: rendered(figure, suffix) for suffix in others}


def label(word: str) -> str:
    """A user's word, fit for an axis: no control characters, and not too long."""
    text = printable(word).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def log_axis(axes: Any, which: str, base: int = 10) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers on its ticks."""
    getattr(axes, f"set_{which}scale")("log", base=base)
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    axis.set_minor_formatter("")


def say_empty(axes: Any, reason: str) -> None:
    """Fill a panel that has nothing to show with the reason."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, reason, ha="center", va="center", color=GREY, transform=axes.transAxes)


def empty_figure(reason: str) -> Figure:
    """What stands in place of a figure that does not apply."""
    with column_drawing(0.8) as figure:
        say_empty(figure.subplots(), textwrap.fill(reason, 50))
    return figure
