"""Plots for a static encoder: its learning curve, and the token pairs behind a similarity."""

import pandas as pd

from countbridge._distill.quality import N_NEIGHBOURS
from countbridge._report import style
from countbridge._report.style import Figure

_MAX_TOKENS = 25
_METRIC_LABELS = {
    "cosine": "cosine with the teacher",
    "r2": "R²",
    "neighbours_kept": f"overlap of the {N_NEIGHBOURS} nearest neighbours",
}


def draw_learning_curve(quality: pd.DataFrame) -> Figure:
    """Plot each quality metric against the number of training texts."""
    with style.styled_figure(5, 3.4) as figure:
        axes = figure.subplots()
        for i, (column, label) in enumerate(_METRIC_LABELS.items()):
            axes.plot(quality["texts"], quality[column], label=label, **style.series_style(i))
        style.set_log_axis(axes, "x", base=2)
        axes.set_xticks(quality["texts"])
        axes.set(xlabel="training texts", ylabel="score on held-out texts")
        axes.set_ylim(min(0, quality["r2"].min() - 0.05), 1)
        axes.grid(axis="y")
        axes.legend(loc="lower right")
    return figure


def draw_token_pairs(pairs: pd.DataFrame, tokens: list[str], other_tokens: list[str]) -> Figure:
    """Plot a heatmap of the token pairs' contributions, with tokens in text order."""
    table = pairs.pivot(index="token", columns="other_token", values="contribution")
    # For a long text, show only the tokens with the largest contributions.
    top_tokens = (table.abs().sum(axis=axis).nlargest(_MAX_TOKENS).index for axis in (1, 0))
    rows, columns = (
        [token for token in order if token in kept]
        for order, kept in zip((tokens, other_tokens), top_tokens, strict=True)
    )
    cells = table.loc[rows, columns].to_numpy()
    with style.styled_figure(3 + 0.3 * len(columns), 1.5 + 0.28 * len(rows)) as figure:
        axes, limit = figure.subplots(), abs(cells).max() or 1
        image = axes.imshow(cells, cmap=style.DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
        axes.set_yticks(range(len(rows)), map(style.format_label, rows))
        axes.set_xticks(
            range(len(columns)), map(style.format_label, columns), rotation=60, ha="right"
        )
        axes.set_title(f"Cosine {pairs['contribution'].sum():z.3f}")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        figure.colorbar(image, ax=axes, label="contribution", pad=0.02)
    return figure
