"""The error for two word lists that share too little, with the likely cause."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from countbridge._errors import CountbridgeError

_WORDS_EXAMINED = 200_000
_TAG = re.compile(r"^(/c/)?/?[a-z]{2,3}/|^[▁Ġ]|[_|/#][A-Za-z$]+$|</w>$")

# Each mend is tried on top of those before it.
_MENDS: tuple[tuple[Callable[[str], str], str], ...] = (
    (
        lambda word: unicodedata.normalize("NFKC", word).replace("’", "'"),
        "they differ in Unicode form, so write both in NFC with straight apostrophes",
    ),
    (str.lower, "they differ in letter case, so give both the same case"),
    (lambda word: _TAG.sub("", word), "one has tags or prefixes on its words, so strip them"),
)


@dataclass(frozen=True)
class Side:
    """One of two lists of words."""

    name: str  # as the user knows it: a file's name, or "the corpus"
    words: Sequence[str]


def require_overlap(shared: int, needed: int, first: Side, second: Side) -> None:
    """Refuse two lists that share fewer words than are needed."""
    if shared < needed:
        raise CountbridgeError(
            f"{first.name} ({len(first.words):,} words) and {second.name} "
            f"({len(second.words):,} words) share only {shared:,}, and at least {needed:,} are "
            f"needed; {likely_cause(shared, needed, first, second)}"
        )


def likely_cause(shared: int, needed: int, first: Side, second: Side) -> str:
    """Why the two share so little, as a clause with examples."""
    smaller = min(first, second, key=lambda side: len(side.words))
    if len(smaller.words) < needed:
        return f"{smaller.name} has too few words"
    if cause := mendable_cause(max(needed, 2 * shared), first, second):
        return cause
    scripts = _main_script(first.words), _main_script(second.words)
    both = f"one has {examples(first.words)} and the other {examples(second.words)}"
    if scripts[0] != scripts[1]:
        return f"they are in different scripts, {scripts[0]} and {scripts[1]}: {both}"
    return f"they may differ in language or tokenisation: {both}"


def mendable_cause(enough: int, first: Side, second: Side) -> str | None:
    """The difference of form without which the two would share `enough` words, if there is one."""
    words = first.words[:_WORDS_EXAMINED], second.words[:_WORDS_EXAMINED]
    left, right = map(list, words)
    for mend, advice in _MENDS:
        settled = {mend(form) for form in set(left) & set(right)}
        left, right = list(map(mend, left)), list(map(mend, right))
        common = set(left) & set(right)
        if len(common) >= enough and (gained := common - settled):
            form = next(form for form in left if form in gained)
            example = f"{words[0][left.index(form)]!r} against {words[1][right.index(form)]!r}"
            return f"{advice} ({example}): they would then share {len(common):,}"
    return None


def _main_script(words: Sequence[str]) -> str:
    names = Counter(unicodedata.name(word[0], "?").split()[0] for word in words[:1000] if word)
    [(name, _)] = names.most_common(1) or [("?", 0)]
    return "digits" if name == "DIGIT" else name.capitalize()


def examples(words: Sequence[str]) -> str:
    """The first few words, for a message."""
    return ", ".join(repr(word[:30]) for word in words[:3]) or "no words"
