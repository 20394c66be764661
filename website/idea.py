"""Print the tables and draw the figure of the worked example in docs/explanation/idea.md."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import countbridge as cb
from countbridge._report import style

PICTURE = Path(__file__).resolve().parents[1] / "docs/images/idea.png"
COUNTS = pd.DataFrame(
    [[8, 0, 12], [7, 1, 12], [0, 8, 12], [1, 7, 12], [2, 0, 3], [0, 2, 3]],
    ["cat", "dog", "car", "bus", "ferret", "tram"],
    ["feed", "drive", "the"],
)
VECTORS = pd.DataFrame(
    [[0.9, 0.1], [0.7, 0.4], [0.1, 0.9], [0.4, 0.7]],
    COUNTS.index[:4],
    ["dimension 1", "dimension 2"],
)
PENALTY = 0.01


def tables() -> dict[str, pd.DataFrame]:
    expected = np.outer(COUNTS.sum(axis=1), COUNTS.sum()) / COUNTS.sum(axis=None)
    ppmi = np.log((COUNTS / expected).clip(lower=1))
    solved = cb.solve(ppmi[:4].to_numpy(), VECTORS.to_numpy(), PENALTY / 4, solver="exact")
    weights = pd.DataFrame(solved, COUNTS.columns, VECTORS.columns)
    return {"counts": COUNTS, "S": ppmi, "T": VECTORS, "C": weights, "new": ppmi[4:] @ weights}


def markdown(table: pd.DataFrame) -> str:
    rows = [["", *table.columns], ["---", *["--:"] * table.shape[1]]]
    rows += [[f"**{word}**", *(f"{round(x, 2):zg}" for x in row)] for word, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(example: dict[str, pd.DataFrame]) -> Any:
    with style.styled_figure(7.2, 2.8) as figure:
        counts, arrow, vectors = figure.subplots(1, 3, width_ratios=[2, 1, 3])
        counts.imshow(COUNTS, cmap="Blues", vmax=26, aspect="auto")
        for (row, column), count in np.ndenumerate(COUNTS):
            counts.text(column, row, count, ha="center", va="center")
        counts.set_xticks(range(3), COUNTS.columns)
        counts.set_yticks(range(6), COUNTS.index)
        counts.set(title="Counts", xlabel="the word nearby")
        counts.spines[:].set_visible(False)
        counts.tick_params(length=0)

        arrow.set_axis_off()
        arrow.annotate("", (1, 0.5), (0, 0.5), arrowprops={"arrowstyle": "-|>", "linewidth": 2})
        arrow.text(0.5, 0.55, "the map", ha="center", fontsize=11)

        kinds = {"trained": (example["T"], "o"), "predicted by the map": (example["new"], "D")}
        for kind, (points, marker) in kinds.items():
            vectors.plot(*points.to_numpy().T, marker, label=kind)
            for word, point in points.iterrows():
                vectors.annotate(word, point, (6, -3), textcoords="offset points")
        vectors.set(title="Vectors", xlabel="dimension 1", ylabel="dimension 2")
        vectors.set(xlim=(0, 1.1), ylim=(0, 1))
        vectors.legend(loc="lower left", frameon=True)
    return figure


if __name__ == "__main__":
    print(*map(markdown, tables().values()), sep="\n\n")
    draw(tables()).savefig(PICTURE, dpi=130)
