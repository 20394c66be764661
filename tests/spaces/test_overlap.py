import unicodedata

import pytest

from countbridge import CountbridgeError
from countbridge._spaces.matching import NamedWords, require_overlap

WORDS = [f"café{number}" for number in range(40)]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ([word.title() for word in WORDS], "letter case.*'café0' versus 'Café0'.*share 40"),
        ([unicodedata.normalize("NFD", word) for word in WORDS], "Unicode form"),
        ([f"{word}_NOUN" for word in WORDS], "tags or prefixes"),
        ([f"/c/fr/{word}" for word in WORDS], "tags or prefixes"),
        ([f"кафе{number}" for number in range(40)], "scripts, Latin and Cyrillic"),
        ([f"tea{number}" for number in range(40)], "language or tokenisation.*'tea0'"),
        (["tea"], "b.txt has too few words"),
        ([], "b.txt has too few words"),
    ],
)
def test_overlap_error_names_likely_cause(other, cause):
    with pytest.raises(CountbridgeError, match=f"share only 0, and at least 20 .*{cause}"):
        require_overlap(0, 20, NamedWords("a.txt", WORDS), NamedWords("b.txt", other))
