"""What a table of contrasts shows, for the page and for the terminal alike."""

import pandas as pd

_LEVEL = 0.05


def findings(table: pd.DataFrame) -> list[str]:
    """A paragraph for each test: what it asks, and how many rows pass it."""
    stands_out = f"{_passing(table['excess_q'])} stand out, with `excess_q` up to {_LEVEL}."
    if table["ordinary"].isna().all():
        stands_out = "The corpus has too few common words to tell which words stand out."
    return [
        f"{stands_out} This test asks whether a word differs by more than the corpus's ordinary "
        "words do. It is the one to go by, since style alone changes the contexts of every word.",
        f"{_passing(table['q'])} differ at all, with `q` up to {_LEVEL}. This test asks only "
        "whether a word's contexts differ by more than chance would give.",
    ]


def leading(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """The rows that stand out and then the others, each by falling `change`."""
    ranked = table.sort_values("change", ascending=False, kind="stable")
    stands_out = ranked["excess_q"] <= _LEVEL
    return pd.concat([ranked[stands_out], ranked[~stands_out]]).head(count)


def _passing(q: pd.Series) -> str:
    return f"{(q <= _LEVEL).sum():,} of {q.count():,} comparisons"
