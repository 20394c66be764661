import pandas as pd
import pytest

from countbridge._studies.pooling import PoolingSpec, pool_over_seeds


def seed_table(rows):
    frame = pd.DataFrame(rows, columns=["source", "passes", "score", "p", "verdict"])
    return frame.assign(low=frame["score"] - 0.1, high=frame["score"] + 0.1)


def test_pooling_aligns_rows_and_aggregates_each_column():
    first = seed_table(
        [("log", 1, 1, 0.1, "holds"), ("log", 2, 2, 0.1, "holds"), ("raw", 8, 3, 0.1, "fails")]
    )
    second = seed_table(
        [("raw", 4, 5, 0.3, "fails"), ("log", 2, 2, 0, "fails"), ("log", 1, 2, 0, "holds")]
    )
    spec = PoolingSpec(
        "source", ("score low high",), max_p_values="p", verdicts="verdict", tiebreak="passes"
    )
    result = pool_over_seeds([first, second], spec)
    assert result.drop(columns=["low", "high", "seed_error", "seeds"]).to_numpy().tolist() == [
        ["log", 1, 1.5, 0.1, "holds"],
        ["log", 2, 2, 0.1, "unclear"],
        ["raw", 8, 4, 0.3, "fails"],
    ]
    assert result["seed_error"].tolist() == pytest.approx([0.5, 0, 1])
    widths = result["high"] - result["low"]
    assert widths[1] == pytest.approx(0.2, 1e-4)
    assert widths[2] > widths[0] > 2
