"""Token boundaries and word normalisation."""

import re
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from countbridge import CountbridgeError
from countbridge._text.characters import normalize_word

PERSIAN = "\u0645\u06cc\u200c\u0631\u0648\u0645"
FAMILY_EMOJI = "👩\u200d👩🏽\u200d👧"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café cafe\u0301 don’t Cat, 'cat' a-b c--d", "café café don't cat cat a-b c d"),
        ("ΟΔΟΣ, Привет! हिन्दी।", "οδος привет हिन्दी"),
        ("hy\xadphen \xadre-\u200erun\xad wo\u2060rd", "hyphen re-run word"),
        (f"{PERSIAN} {PERSIAN}\u200c \u200f{PERSIAN}", f"{PERSIAN} {PERSIAN} {PERSIAN}"),
        ("zero\u200bwidth", "zero width"),
        ("\ufb01rst oﬃce Ｃａｔ 𝐁𝐨𝐥𝐝 ſo m² น้ำ", "first office cat bold so m² น้ำ"),
        ("don\xb4t don`t don‘t `code`", "don't don't don't code"),
        ("col\xb7lecció coŀlecció a \xb7 b", "col·lecció col·lecció a b"),
        ("\u0130stanbul I\u0307STANBUL istanbul ılık", "istanbul istanbul istanbul ılık"),
        ("#auspol @abc 😀", "auspol abc"),
        ("5,000 or 3.5, 1.200,50. 4 .5 a.1 2.b ٣٫٥", "5,000 or 3.5 1.200,50 4 5 a 1 2 b ٣٫٥"),
        ("བོད་ཡིག་ སློབ་མ་ རེད།", "བོད་ཡིག སློབ་མ རེད"),
    ],
)
def test_tokens_are_split_and_normalised(read, text, words):
    assert read(text) == f"{words} |"


def test_pretokenised_text_is_unchanged(read):
    text = 'a <unk> Cat, cafe\u0301 NA " =sum(a) <script> $x$ hy\xadphen 2\xa01/2 a\u3000b gov-'
    assert read(f"{text}\nern", tokenized=True, join_lines=True) == f"{text} ern |"


@pytest.mark.parametrize(
    "text", ["我们今天去北京看长城。他们明天来上海工作。", "私は昨日友達と映画を見に行きました。"]
)
def test_unsegmented_text_is_rejected(read, text):
    for tokenized in False, True:
        with pytest.raises(CountbridgeError, match="segment it first"):
            read(text, tokenized=tokenized)
    assert read(text, format="text") == text.replace("。", " ") + "|"
    assert read("我们 今天 去 北京") == "我们 今天 去 北京 |"


def test_joining_lines_rejoins_hyphenated_words(read):
    text = "govern-\nment govern\xad \r\n  ment Anglo-\nSaxon covid-\n19 a -\nb end-\n\nnew"
    assert (
        read(text, join_lines=True) == "government government anglo-saxon covid-19 a b end | new |"
    )
    assert read("govern-\nment") == "govern | ment |"


def test_social_mode_keeps_hashtags_mentions_and_emoji(read):
    text = f"#AusPol#qt @a_b's me@x.org C# # _ #भारत wow😀😀{FAMILY_EMOJI} 🇦🇺🇳🇿 ❤\ufe0f"
    words = f"#auspol #qt @a_b s me x org c #भारत wow 😀 😀 {FAMILY_EMOJI} 🇦🇺 🇳🇿 ❤\ufe0f |"
    assert read(text, social=True) == words


def test_normalisation_is_idempotent_for_every_letter():
    for char in filter(str.isalnum, map(chr, range(sys.maxunicode + 1))):
        if unicodedata.decomposition(char) or char != char.lower():
            once = normalize_word(f"a{char}")
            assert normalize_word(once) == once
            assert once.split() == [once]


@given(st.text("aBé7\u0301'’`-·\xad\u200c .,\n", max_size=40))
def test_scanner_matches_reference_regex(read, text):
    letter, invisible = "[aBé7]", "[\xad\u200c]"
    point = f"(?<=7)[.,](?={invisible}*7)"
    word = f"{letter}(?:{letter}|\u0301|{invisible}|['’`·-](?={invisible}*{letter})|{point})*"
    matches = (re.findall(word, line) for line in f"a\n{text}".split("\n"))
    expected = " ".join(" ".join([*map(normalize_word, line), "|"]) for line in matches if line)
    assert read(f"a\n{text}") == expected
