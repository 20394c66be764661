"""Words that a spreadsheet would run. Tables keep their words as they are, so users are warned."""

import re
from collections.abc import Iterable

from countbridge._errors import warn

_FORMULA = re.compile(r'"?(?:=.|[-+@].+[-+*/(!|])')


def warn_of_formulas(table: object, words: Iterable[object]) -> None:
    """`table` is the name of the table that holds these words."""
    if found := next(
        (word for word in words if isinstance(word, str) and _FORMULA.match(word)), ""
    ):
        warn(
            f"{table}: a spreadsheet would take the word {found[:40]!r} for a formula; "
            "import the table with its words as text"
        )
