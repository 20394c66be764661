import pandas as pd
import pytest

from countbridge._studies.pooling import Pooling, pooled


def table(rows):
    frame = pd.DataFrame(rows, columns=["source", "passes", "score", "p", "verdict"])
    return frame.assign(low=frame["score"] - 0.1, high=frame["score"] + 0.1)


def test_rows_are_matched_by_name_and_each_column_is_pooled_in_its_own_way():
    first = table(
        [("log", 1, 1, 0.1, "holds"), ("log", 2, 2, 0.1, "holds"), ("raw", 8, 3, 0.1, "fails")]
    )
    second = table(
        [("raw", 4, 5, 0.3, "fails"), ("log", 2, 2, 0, "fails"), ("log", 1, 2, 0, "holds")]
    )
    spec = Pooling(
        "source", ("score low high",), greatest="p", unanimous="verdict", tiebreak="passes"
    )
    found = pooled([first, second], spec)
    assert found.drop(columns=["low", "high", "seed_error", "seeds"]).to_numpy().tolist() == [
        ["log", 1, 1.5, 0.1, "holds"],
        ["log", 2, 2, 0.1, "unclear"],
        ["raw", 8, 4, 0.3, "fails"],
    ]
    assert found["seed_error"].tolist() == pytest.approx([0.5, 0, 1])
    widths = found["high"] - found["low"]
    assert widths[1] == pytest.approx(0.2, 1e-4)
    assert widths[2] > widths[0] > 2
