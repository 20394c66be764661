"""How a table is made from the same table of several seeds. The Snakefile imports this."""

from dataclasses import dataclass

USERS_TEXT = ("word", "group", "benchmark", "target")  # columns in which `NA` or `1` is a name


@dataclass(frozen=True)
class Pooling:
    """Each string lists columns, with spaces between. Any other column is the first seed's."""

    keys: str  # name a row
    intervals: tuple[str, ...] = ()  # each an estimate, its two ends, and perhaps a p-value
    averaged: str = ""
    greatest: str = ""  # p-values: the greatest is valid however the seeds depend on each other
    unanimous: str = ""  # verdicts
    tiebreak: str = ""  # a further key, for rows that the keys do not tell apart
    nonnegative: bool = False  # no interval may reach below 0
    fresh: bool = False  # each seed measures on other words, so their sampling errors average out
